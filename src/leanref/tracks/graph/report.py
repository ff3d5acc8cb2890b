"""Grades a run on graph tasks, and builds its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import model_validator

from leanref.catalog.load import load_catalog
from leanref.catalog.schema import CORES, EXPORT_ROWS
from leanref.errors import InputError, Problem
from leanref.files.sealing import MANIFEST, read_sealed
from leanref.files.tree import Tree
from leanref.scoring.totals import POOLING, breakdown, scorer_identity
from leanref.tracks.graph import rules
from leanref.tracks.graph.rows import REFERENCES, TRACK, GraphTask, read_references
from leanref.tracks.graph.tasks import graph_tasks
from leanref.tracks.graph.wording import phrase
from leanref.tracks.metadata import GraphRun
from leanref.tracks.run import Response, Rules, Run, read_run

_SCOPE = (
    "Reading of a supplied graph. Graph distance is neither mathematical depth nor necessity. "
    f"How the answers were produced was not verified. {POOLING}"
)
_SELF_TEST = "Self-test with the reference answers: it tests the grader and measures no model. "
_POLICY = (
    "A task earns its point for exactly the right set of nodes, with no claim of mathematical necessity. "
    "First attempts only. A missing or malformed answer earns 0 and stays in the denominator."
)


class GraphResponse(Response):
    prompt_sha256: str | None = None
    binding_sha256: str | None = None
    answer: Any = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.prompt_sha256 is None) == (self.binding_sha256 is None):
            raise ValueError("needs prompt_sha256, or the older binding_sha256, and not both")
        if self.prompt_sha256 is not None and self.model_extra:
            raise ValueError(
                f"has keys besides id, prompt_sha256, attempt and answer: {sorted(self.model_extra)}"
            )
        return self


@dataclass(frozen=True)
class Suite:
    """What grading needs of a catalog."""

    tasks: Mapping[str, GraphTask]
    version: str | None
    wording: Mapping[str, Any]

    @property
    def rows(self) -> dict[str, Mapping[str, Any]]:
        return {id: task.row for id, task in self.tasks.items() if task.row}


def load_suite(tree: Tree) -> Suite:
    """Loads the graph tasks of a catalog, an export, or a tree that has only reference rows.

    The rows are enough by themselves, since each holds its graph, its answer and the hashes of both.
    """
    path = tree.in_folder(REFERENCES)
    if path in tree and not any(tree.in_folder(name) in tree for name in (CORES, EXPORT_ROWS)):
        data = read_sealed(tree, REFERENCES) if tree.in_folder(MANIFEST) in tree else tree[path]
        return Suite(read_references(data or b"", REFERENCES), None, {})
    catalog = load_catalog(tree)
    try:
        return Suite(graph_tasks(catalog), catalog.version, catalog.wording)
    except InputError as error:
        if catalog.is_export or path not in tree:
            raise
        hint = Problem("is not used beside a cores.json; to grade these rows, give --catalog this file", path)
        raise InputError([*error.problems, hint]) from None


def _require_whole(suite: Suite) -> None:
    if not suite.tasks:
        raise InputError("the selection is empty: the catalog has no graph tasks")
    if obstacles := sorted({task.obstacle for task in suite.tasks.values() if task.obstacle}):
        raise InputError(map(Problem, obstacles))


def _report(suite: Suite, run: Run, self_test: bool) -> dict[str, Any]:
    rows, responses = suite.rows, {row["id"]: row for row in run.responses}
    results = rules.results({id: rows[id] for id in run.selected}, run.responses)
    described = [{**rows[result["id"]], **result, "nonempty": result["submitted"]} for result in results]
    legacy = sorted(id for id, row in responses.items() if row.get("prompt_sha256") is None)
    scorer = scorer_identity(rules.RULES_VERSION, rules)
    return {
        "schema_version": 1,
        "track": TRACK,
        "self_test": self_test,
        "is_subset": run.is_subset,
        "selection_scope": phrase(suite.wording, "graph.selection_scope")[
            "subset" if run.declared else "all"
        ],
        "results": results,
        "question_count": len(results),
        "submitted": len(responses),
        "points": sum(result["points"] for result in results),
        "max_points": len(results),
        "breakdown": breakdown(described, "tasks"),
        "run_metadata": run.metadata,
        "catalog_version": suite.version,
        "raw_submissions": run.responses,
        "frozen_graph_items": [rows[id] for id in run.selected],
        "question_bindings": {id: rows[id]["binding_sha256"] for id in run.selected},
        "public_prompt_bindings": {id: rules.prompt_sha256(rows[id]) for id in run.selected},
        "legacy_graph_binding_used": bool(legacy),
        "legacy_binding_ids": legacy,
        "grader_sha256_lf": scorer["scorer_sha256_lf"],
        "scorer_rules_version": scorer["scorer_rules_version"],
        "execution_policy_verified": False,
        "scope": _SELF_TEST * self_test + _SCOPE,
        "scoring_policy": _POLICY,
    }


def grade_run(suite: Suite, metadata: bytes, submissions: bytes) -> dict[str, Any]:
    rows = suite.rows
    hashes: dict[str, dict[str, str]] = {id: {} for id in suite.tasks}
    for id, row in rows.items():
        hashes[id] = {"prompt_sha256": rules.prompt_sha256(row), "binding_sha256": row["binding_sha256"]}
    barred = {id: f"cannot be graded: {task.obstacle}" for id, task in suite.tasks.items() if task.obstacle}
    split = next((row["split"] for row in rows.values()), None)
    run = read_run(metadata, submissions, Rules(GraphRun, GraphResponse, hashes, barred, split))
    if not run.declared:
        _require_whole(suite)
    # Only a reference row has `reference_status`, so a response with it was copied from the answers.
    copied = any("reference_status" in row for row in run.responses)
    return _report(suite, run, self_test=copied or run.metadata.get("self_test") is True)


def self_test(suite: Suite) -> dict[str, Any]:
    _require_whole(suite)
    responses = [rules.response_row(row, row["answer"]) for row in suite.rows.values()]
    metadata = {"run_id": "self-test", "model": "none: the reference answers", "self_test": True}
    run = Run(metadata, list(suite.tasks), declared=False, is_subset=False, samples=1, responses=responses)
    return _report(suite, run, self_test=True)
