"""Reads and validates a run: metadata that selects tasks, and responses that are bound to those tasks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from leanref.catalog.splits import is_public
from leanref.errors import Problem
from leanref.files.fields import Problems
from leanref.files.reading import Document, read_json, read_rows
from leanref.tracks.metadata import PLACEHOLDER, RunMetadata, placeholders

# The names that error messages give the two files. They are the fields of a request, and the CLI replaces
# them with the user's paths.
METADATA, SUBMISSIONS = "run_metadata", "submissions"


class Response(BaseModel):
    """One row of a responses file. A track adds its hash and its answer."""

    model_config = ConfigDict(extra="allow")

    id: str
    attempt: int


@dataclass(frozen=True)
class Rules:
    """What one track accepts, for one catalog."""

    metadata: type[RunMetadata]
    response: type[Response]
    # For each task id, in the catalog's order, the hashes that a response may quote, by field name.
    tasks: Mapping[str, Mapping[str, str]]
    # Why a known task may not be selected, by id.
    barred: Mapping[str, str] | None = None
    # The catalog's split. A run on a public one cannot claim that its tasks were unseen.
    split: str | None = None


@dataclass(frozen=True)
class Run:
    # The metadata as it was written, except that `created_at` is normalised.
    metadata: dict[str, Any]
    # The ids of the run's tasks, in the order of `task_ids`, or else in the catalog's order.
    selected: list[str]
    # Whether `task_ids` was given.
    declared: bool
    # Whether some of the catalog's tasks are not selected.
    is_subset: bool
    # The k of pass@k; 1 unless the track's metadata has `samples`.
    samples: int
    # The response rows, unedited, in the order submitted.
    responses: list[dict[str, Any]]


def _selection_problems(metadata: Document, ids: Sequence[str], rules: Rules) -> Iterator[Problem]:
    if not ids:
        yield metadata.problem("task_ids is empty; select at least one task", ["task_ids"])
    seen = set()
    for index, id in enumerate(ids):
        if id in seen:
            yield metadata.problem(f"duplicate id {id!r} in task_ids", ["task_ids", index])
        elif id not in rules.tasks:
            yield metadata.problem(f"unknown id {id!r} in task_ids", ["task_ids", index])
        elif rules.barred and id in rules.barred:
            yield metadata.problem(f"{id} {rules.barred[id]}", ["task_ids", index])
        seen.add(id)


def _unseen_claims(metadata: Document, fields: Mapping[str, Any], split: str | None) -> Iterator[Problem]:
    claims = [key for key in ("unseen", "hidden_test", "unseen_generalization_claim") if fields.get(key)]
    if fields.get("split") and not is_public(fields["split"]):
        claims.append("split")
    for key in claims if is_public(split) else []:
        yield metadata.problem(f"{key}: these tasks are {split}, and cannot be relabelled as unseen", [key])


def _response_problems(
    rows: Sequence[Document], rules: Rules, selected: Collection[str], samples: int
) -> Problems:
    problems = Problems()
    first_lines: dict[tuple[str, int], int] = {}
    for row in rows:
        with problems.collect():
            row.parse(rules.response)
        if not isinstance(row.value, dict) or not isinstance(id := row.value.get("id"), str):
            continue
        if id not in rules.tasks:
            problems.append(row.problem(f"unknown id {id!r}", ["id"]))
        elif id not in selected:
            why = (rules.barred or {}).get(id, "is not in the run's task_ids")
            problems.append(row.problem(f"unselected id {id!r}: it {why}", ["id"]))
        for field, digest in rules.tasks.get(id, {}).items():
            if isinstance(row.value.get(field), str) and row.value[field] != digest:
                cause = "the response was written for another version of the task"
                problems.append(row.problem(f"stale {field} for {id}: {cause}", [field]))
        if type(attempt := row.value.get("attempt")) is not int:
            continue
        if not 1 <= attempt <= samples:
            rule = "only first attempts count" if samples == 1 else f"samples allows attempts 1 to {samples}"
            problems.append(row.problem(f"attempt {attempt} for {id}: {rule}", ["attempt"]))
        elif (id, attempt) in first_lines:
            cause = f"attempt {attempt} is already on line {first_lines[id, attempt]}"
            problems.append(row.problem(f"duplicate id {id!r}: {cause}", ["id"]))
        first_lines.setdefault((id, attempt), row.line)
    return problems


def _check(metadata: Document | None, rows: Sequence[Document], rules: Rules, problems: Problems) -> Run:
    # Responses are checked against whatever can be read of the metadata, so that one pass shows everything.
    fields = dict(metadata.value) if metadata and isinstance(metadata.value, dict) else {}
    selected = [id for id in rules.tasks if id not in (rules.barred or {})]
    if metadata:
        unfilled = list(placeholders(metadata))
        invalid = Problems()
        with invalid.collect():
            fields["created_at"] = metadata.parse(rules.metadata).created_at
        problems += unfilled
        problems += (p for p in invalid if not (unfilled and PLACEHOLDER in p.message))
        problems += _unseen_claims(metadata, fields, rules.split)
        ids = fields.get("task_ids")
        if isinstance(ids, list) and all(isinstance(id, str) for id in ids):
            problems += _selection_problems(metadata, ids, rules)
            selected = ids or selected
        elif not selected:
            problems.append(metadata.problem("the selection is empty: the catalog has no task for this run"))
    samples = fields.get("samples") if "samples" in rules.metadata.model_fields else None
    samples = samples if type(samples) is int and samples > 0 else 1
    problems += _response_problems(rows, rules, set(selected), samples)
    problems.refuse()
    return Run(
        metadata=fields,
        selected=selected,
        declared=fields.get("task_ids") is not None,
        is_subset=len(selected) < len(rules.tasks),
        samples=samples,
        responses=[row.value for row in rows],
    )


def read_run(
    metadata: bytes, submissions: bytes, rules: Rules, names: tuple[str, str] = (METADATA, SUBMISSIONS)
) -> Run:
    """The run, or an `InputError` with every problem of both files."""
    problems = Problems()
    document, rows = None, []
    with problems.collect():
        document = read_json(metadata, names[0])
    with problems.collect():
        rows = read_rows(submissions, names[1])
    return _check(document, rows, rules, problems)
