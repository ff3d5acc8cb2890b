"""A result as `--json` and the result route show it."""

import json
from typing import Any

from leanref.files.hashing import sha256
from leanref.jobs.kind import Result

EXECUTION = "execution.json"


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
