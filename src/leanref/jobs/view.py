"""A result as `--json` and the result route show it."""

import json
from typing import Any

from leanref.files.hashing import sha256
from leanref.jobs.kind import Outcome, Result
from leanref.lean.verdict import Diagnostic

EXECUTION = "execution.json"


def item_view(outcome: Outcome) -> dict[str, Any]:
    """As much of a result's item as is known before the result is. Its lines are the checked text's."""
    data = outcome.data
    execution = {"seconds": 0, "peak_memory_mb": 0, **data.get("execution", {})}
    execution.pop("sandbox", None)
    if outcome.cached:
        execution.pop("built", None)
    return {
        "id": outcome.id,
        "verdict": outcome.verdict,
        "reason": outcome.reason,
        "axioms": data.get("axioms", []),
        **data.get("conditions", {}),
        **execution,
        "diagnostics": [Diagnostic.model_validate(row).model_dump() for row in data.get("diagnostics", [])],
        "sorries": data.get("sorries", []),
        "cached": outcome.cached,
        "rechecked": outcome.rechecked,
    }


def view(result: Result) -> dict[str, Any]:
    main = json.loads(result.files[result.main])
    hashes = {name: sha256(data) for name, data in sorted(result.files.items())}
    head = {"result_sha256": hashes[result.main], "summary": dict(result.summary), "files": hashes}
    if EXECUTION not in result.files:
        return {**head, "report": main}
    # A Lean result keeps what may vary between runs apart from what is hashed; readers want both.
    execution = json.loads(result.files[EXECUTION])
    details = {item["id"]: item for item in execution.pop("items")}
    items = [{**item, **details[item["id"]]} for item in main["items"]]
    return {**main, **head, "execution": execution, "items": items}
