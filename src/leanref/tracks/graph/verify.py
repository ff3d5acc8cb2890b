"""Verifies graph tasks against their own hashes, and a run's report by grading its answers again."""

from collections.abc import Mapping
from typing import Any

from leanref.catalog.model import Catalog
from leanref.files.hashing import jsonl, pretty
from leanref.results.parts import pick
from leanref.results.subject import ResultToVerify, counted
from leanref.tracks.graph import rules
from leanref.tracks.graph.report import Suite, grade_run, self_test
from leanref.tracks.graph.rows import REFERENCES, read_references
from leanref.tracks.graph.tasks import graph_tasks

Fields = Mapping[str, Any]

# The fields that the benchmark's reports have too. Only leanref's reports have those in the next two lists.
_SCORES = ("results", "points", "max_points", "question_count", "question_bindings")
_OWN_SCORES = ("breakdown", "submitted", "public_prompt_bindings", "legacy_binding_ids")
_OWN_FLAGS = (
    "schema_version",
    "track",
    "self_test",
    "legacy_graph_binding_used",
    "execution_policy_verified",
)


def _fields_in_binding(row: Fields) -> dict[str, Any]:
    """The fields of a row that its binding covers."""
    return {**rules.prompt_of(row), **pick(row, "answer", "binding_sha256")}


def check_rows(subject: ResultToVerify) -> None:
    name = subject.named(REFERENCES)
    if name and (name == REFERENCES or b'"answer"' in subject.files[name]):
        tasks = read_references(subject.files[name], name)
        if tasks or not subject.folder.only:
            subject.record(f"the graph and binding hashes of {counted(len(tasks), 'graph task')}")
            subject.covers(name, list(map(_fields_in_binding, subject.document(name).value)))


def _graded_again(report: Fields, suite: Suite) -> dict[str, Any]:
    if "created_at" not in report["run_metadata"] and report["run_metadata"].get("self_test"):
        return self_test(suite)
    return grade_run(suite, pretty(report["run_metadata"]), jsonl(report["raw_submissions"]))


def check_report(subject: ResultToVerify, name: str) -> None:
    report = subject.fields(name)
    tasks = read_references(jsonl(report["frozen_graph_items"]), f"{name}, frozen_graph_items")
    again = _graded_again(report, Suite(tasks, None, {}))
    expected = pick(again, *_SCORES, *(_OWN_SCORES + _OWN_FLAGS if "scorer_rules_version" in report else ()))
    subject.follows(name, expected, "the rest of the report")
    hashes = ("id", "attempt", "prompt_sha256", "binding_sha256")
    quoted = [{key: row[key] for key in hashes if key in row} for row in report["raw_submissions"]]
    subject.covers(
        name,
        {
            "frozen_graph_items": list(map(_fields_in_binding, report["frozen_graph_items"])),
            "raw_submissions": quoted,
        },
    )
    subject.record(f"the scores in {name}, by grading its answers again")
    if catalog := subject.source(Catalog):
        again = _graded_again(report, Suite(graph_tasks(catalog), catalog.version, catalog.wording))
        expected = pick(again, "question_bindings", "catalog_version", *report.keys() & {"is_subset"})
        subject.follows(name, expected, "the catalog")
        subject.record("that its graph tasks are those of the catalog")
