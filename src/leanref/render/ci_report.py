"""One report on a catalog's check, its lint and its admission."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref.files.sealing import seal
from leanref.files.writing import write_file, write_folder
from leanref.jobs.kind import Result
from leanref.jobs.view import view
from leanref.render import ci_output
from leanref.render.columns import print_json
from leanref.render.delivery import exit_code
from leanref.render.findings import show_findings
from leanref.render.lean_report import show
from leanref.render.listings import print_review_states

Json = Mapping[str, Any]

_OUTCOMES = ("passed", "failed", "has bad input", "has no verdict")


def _case(id: str, reason: str | None, cause: Json) -> Json:
    diagnostics = [{"severity": "error", **cause}] if reason else []
    return {
        "id": id,
        "verdict": "failed" if reason else "passed",
        "reason": reason,
        "diagnostics": diagnostics,
    }


def _more_items(lint: Json, states: Sequence[Json], places: Mapping[str, Json]) -> Iterator[Json]:
    """Lint and admission as a check's items, so that annotations and JUnit treat all three steps alike."""
    for item in lint["items"]:
        yield {**item, "id": f"{item['id']} lint"}
    for one in lint["findings"]:
        if one["rule"] == "stale-waiver":
            yield _case(f"{one['id']} waiver", one["rule"], one)
    for item in states:
        message = "\n".join([f"it is not admitted: its review is {item['state']}", *map(str, item["issues"])])
        cause = {**places.get(item["id"], {}), "message": message}
        yield _case(f"{item['id']} admission", None if item["admitted"] else item["state"], cause)


def deliver_all(
    checked: Result,
    changes: Json,
    linted: Result,
    states: Sequence[Json],
    as_json: bool,
    output: Path | None,
    junit: Path | None,
    root: Path | None,
) -> int:
    """Prints and writes the report. Returns the highest of the three steps' exit codes."""
    check, lint = {**view(checked), **changes}, view(linted)
    waiting = [item for item in states if not item["admitted"]]
    admission = {"admitted": len(states) - len(waiting), "total": len(states), "items": states}
    codes = {"check": exit_code(check), "lint": exit_code(lint), "admission": int(bool(waiting))}
    if as_json:
        print_json({"check": check, "lint": lint, "admission": admission, "exit_codes": codes})
    else:
        print("== check")
        show(check)
        print("\n== lint")
        show_findings(lint)
        print("\n== admission")
        print_review_states([item for item in states if not item["admitted"] or item["warnings"]])
        print(f"{admission['admitted']} of {len(states)} items are admitted\n")
        print(", ".join(f"{step} {_OUTCOMES[code]}" for step, code in codes.items()))
    places = {item["id"]: item.get("defined_at") or {} for item in check["items"]}
    together = {**check, "items": [*check["items"], *_more_items(lint, states, places)]}
    if root:
        ci_output.report_to_github(together, root)
    if junit:
        write_file(junit, ci_output.junit(together), replace=True)
    if output:
        parts = {"check": seal(checked.files), "lint": seal(linted.files)}
        write_folder(output, {f"{step}/{name}": data for step in parts for name, data in parts[step].items()})
    return max(codes.values())
