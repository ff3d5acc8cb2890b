"""Groups and words the changes since a baseline, for the terminal, CI and the dashboard alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leanref.common import some_of
from leanref.jobs.blocked import titled

Change = Mapping[str, Any]

# Every kind of change, the gravest first.
HEADINGS = {
    "statement": "Changed statements",
    "newly-failing": "Newly failing",
    "new-axioms": "New axioms",
    "stale-review": "Reviews gone stale",
    "slower": "Much slower",
    "removed": "Removed",
    "added": "Added",
    "newly-passing": "Newly passing",
}
_ALIKE = "(the same text, but an instance, a notation or a variable gives it another meaning)"
_NOT_COMPARED = {"statement": "Statements", "verdict": "Verdicts", "review": "Reviews", "presence": "Cores"}


def versions(change: Change) -> Iterator[tuple[str, str | None, str | None]]:
    """For a changed statement, each part that differs: its name, its old text and its new."""
    if change["kind"] == "statement":
        if change["before"] != change["after"]:
            yield "statement", change["before"], change["after"]
        for one in change["definitions"]:
            is_alike = one["before"] == one["after"]
            yield one["name"], one["before"], _ALIKE if is_alike else one["after"]


def grouped(changes: Sequence[Change]) -> dict[str, list[tuple[list[str], Change]]]:
    """The distinct changes of each kind, each with the ids that it affects. One edit often reaches many."""
    groups: dict[str, dict[object, tuple[list[str], Change]]] = {}
    for change in changes:
        same = (change["message"], *versions(change))
        groups.setdefault(change["kind"], {}).setdefault(same, ([], change))[0].append(change["id"])
    return {kind: list(found.values()) for kind, found in groups.items()}


def headline(ids: Sequence[str], change: Change) -> str:
    names = some_of(ids, 20) if len(ids) > 1 else titled(change["id"], change["declaration"])
    return f"{names}: {change['message']}"


def caveats(baseline: Mapping[str, Any]) -> list[str]:
    gaps = baseline["not_compared"]
    return [
        *baseline["notes"],
        *(
            f"{_NOT_COMPARED[gap['what']]} not compared for {some_of(gap['ids'])}: {gap['why']}."
            for gap in gaps
        ),
    ]


def overview(view: Mapping[str, Any]) -> str:
    """The heading above the changes. If some things were not compared, "No changes" says so."""
    baseline = view["baseline"]
    if view["changes"]:
        return f"Changes since {baseline['name']}"
    return f"No changes since {baseline['name']}" + (
        " in what could be compared" * bool(baseline["not_compared"])
    )
