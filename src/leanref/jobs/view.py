"""Builds a result's "view": the one JSON object that `--json` and the result route show."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from leanref.files.hashing import sha256
from leanref.jobs.kind import Outcome, Result
from leanref.lean.verdict import Diagnostic
from leanref.results.stored import EXECUTION


def details_of(outcome: Outcome, place: Callable[[Diagnostic], Diagnostic]) -> dict[str, Any]:
    """The fields of an item that may vary between runs, such as time and messages, and so are not hashed."""
    data = outcome.data
    execution = {"seconds": 0, "peak_memory_mb": 0, **data.get("execution", {})}
    if outcome.cached:
        execution.pop("built", None)
    diagnostics = map(Diagnostic.model_validate, data.get("diagnostics", []))
    return {
        **execution,
        "id": outcome.id,
        "diagnostics": [place(diagnostic).model_dump() for diagnostic in diagnostics],
        "sorries": data.get("sorries", []),
        "cached": outcome.cached,
        "rechecked": outcome.rechecked,
    }


def item_view(outcome: Outcome) -> dict[str, Any]:
    """An item as it is shown before its job has a result. Line numbers refer to the text that was checked."""
    details = details_of(outcome, lambda diagnostic: diagnostic)
    details.pop("sandbox", None)
    verdict = {"verdict": outcome.verdict, "reason": outcome.reason, "axioms": outcome.data.get("axioms", [])}
    return {"id": outcome.id, **verdict, **outcome.data.get("conditions", {}), **details}


def merged(main: Mapping[str, Any]) -> dict[str, Any]:
    """Moves each item's details out of a Lean result's `execution` and into the item, for readers."""
    execution = dict(main.get("execution", {}))
    details = {item["id"]: item for item in execution.pop("items", ())}
    for item in main["items"]:  # In place, since there may be 100,000.
        item.update(details.pop(item["id"], {}))
    return {**main, "execution": execution}


def view(result: Result) -> dict[str, Any]:
    main = json.loads(result.files[result.main])
    hashes = {name: sha256(data) for name, data in sorted(result.files.items())}
    head = {"result_sha256": hashes[result.main], "summary": dict(result.summary), "files": hashes}
    if EXECUTION not in result.files:
        return {**head, "report": main}
    return {**merged({**main, "execution": json.loads(result.files[EXECUTION])}), **head}


def main_file(result: Result) -> dict[str, Any]:
    """A result as a track reads it: a report, or a Lean result merged with its execution record."""
    shown = view(result)
    return dict(shown.get("report", shown))
