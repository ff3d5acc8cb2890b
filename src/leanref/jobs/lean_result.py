"""Builds the result of a Lean job from its items' outcomes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from leanref.files.hashing import pretty, sha256
from leanref.jobs.kind import Outcome, Result
from leanref.jobs.view import details_of
from leanref.lean.programs import driver_sha256
from leanref.lean.project.advisories import advisories
from leanref.lean.verdict import Diagnostic
from leanref.resources import PINNED_TOOLCHAIN
from leanref.results.evaluation import NamedToolchain
from leanref.results.lean import LeanResult, ResultItem
from leanref.results.stored import EXECUTION, RESULT

_MARK_WARNING = (
    "checked without its byte-order mark, but Lean itself refuses the file: save it as plain UTF-8"
)


def with_mark_warnings(outcome: Outcome, files: Iterable[str | None]) -> Outcome:
    """Adds a warning for each file that has a byte-order mark.

    This happens after checking, so that a file with the mark can reuse the cached verdict of one without.
    """
    warnings = [
        {"severity": "warning", "message": _MARK_WARNING, "file": name, "line": 1, "column": 0}
        for name in files
    ]
    diagnostics = [*warnings, *outcome.data.get("diagnostics", [])]
    return replace(outcome, data={**outcome.data, "diagnostics": diagnostics}) if warnings else outcome


def with_details(outcome: Outcome, details: Mapping[str, Any]) -> Outcome:
    """Adds to what the execution record says of an item, which is neither hashed nor cached."""
    return replace(
        outcome, data={**outcome.data, "execution": {**outcome.data.get("execution", {}), **details}}
    )


def counts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    verdicts = [outcome.verdict for outcome in outcomes]
    return {"total": len(verdicts)} | {
        name: verdicts.count(name) for name in ("passed", "failed", "limit", "error")
    }


def lean_result(
    head: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    inputs: Callable[[str], Mapping[str, Any]],
    place: Callable[[str, Diagnostic], Diagnostic],
    source: Callable[[str], str | None],
    execution: Mapping[str, Any] | None = None,
) -> Result:
    """Builds a Lean job's two files: the hashed result, and the execution record of what may vary.

    `head` and `execution` have extra fields for those two. `inputs` gives an item's hashes, `place` moves a
    diagnostic into the user's files, and `source` gives the hash of the object that holds one of those files.
    """
    by_id, files, sandboxes = sorted(outcomes, key=lambda outcome: outcome.id), set[str](), []
    for outcome in by_id:
        if (sandbox := outcome.data.get("execution", {}).get("sandbox")) and sandbox not in sandboxes:
            sandboxes.append(sandbox)

    def hashed(outcome: Outcome) -> dict[str, Any]:
        data = outcome.data
        verdict = {"verdict": outcome.verdict, "reason": outcome.reason, "axioms": data.get("axioms", [])}
        fields = {"id": outcome.id, **verdict, **inputs(outcome.id), **data.get("conditions", {})}
        return ResultItem.model_validate(fields).as_json()

    def details(outcome: Outcome) -> dict[str, Any]:
        row = details_of(outcome, partial(place, outcome.id))
        files.update(diagnostic["file"] for diagnostic in row["diagnostics"] if diagnostic["file"])
        return row | ({"sandbox": sandboxes.index(row["sandbox"])} if row.get("sandbox") else {})

    toolchain = next(filter(None, (outcome.data.get("toolchain") for outcome in outcomes)), PINNED_TOOLCHAIN)
    # Advisories go by the version of Lean that really ran, and not by the toolchain's name.
    known = advisories(min((sandbox["lean_version"] for sandbox in sandboxes), default=toolchain))
    summary = {**counts(outcomes), **head.get("summary", {})}
    fields = LeanResult(
        **{**head, "summary": summary},
        schema_version=1,
        toolchain=NamedToolchain(name=toolchain, advisories=known),
        driver_sha256=driver_sha256(),
        items=[],
    )
    # There may be 100,000 items, so each is made only as it is written.
    result = pretty(fields.as_json() | {"items": [partial(hashed, outcome) for outcome in by_id]})
    record = {
        **(execution or {}),
        "schema_version": 1,
        "result_sha256": sha256(result),
        "sandboxes": sandboxes,
        "items": [partial(details, outcome) for outcome in by_id],
        # Keys are written in order, so by now the items have named their files.
        "sources": lambda: {name: digest for name in files if (digest := source(name))},
    }
    return Result({RESULT: result, EXECUTION: pretty(record)}, RESULT, summary)
