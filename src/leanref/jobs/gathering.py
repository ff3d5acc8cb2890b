"""Reads a queued job's stored outcomes back for its result, and cuts their output to fit in memory."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from leanref.jobs.kind import Outcome

# The most bytes that an outcome with no diagnostics takes.
_BARE_BYTES = 1200
# The bytes that a diagnostic takes besides its message.
_DIAGNOSTIC_BYTES = 200
_NOTE = "more was left out, since the job's output is too large for one result; its /items route has all"


def _share(sizes: Sequence[int], room: int) -> int | None:
    """The most bytes that each outcome may keep, so that all fit in `room`. None if they fit uncut."""
    for index, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - index)):
            return share
        room -= size
    return None


def _shortened(data: Mapping[str, Any], room: int) -> dict[str, Any]:
    """Cuts an outcome's messages and goals to `room` bytes. Errors go first, and some text is always kept."""
    diagnostics, kept = data.get("diagnostics", []), dict[int, Any]()
    for index, one in sorted(enumerate(diagnostics), key=lambda pair: pair[1].get("severity") != "error"):
        if room <= 0 and kept:
            break
        start = one["message"].encode(errors="replace")[: max(room, _DIAGNOSTIC_BYTES)]
        kept[index] = {**one, "message": start.decode(errors="ignore")}
        room -= len(start) + _DIAGNOSTIC_BYTES
    sorries = []
    for one in data.get("sorries", []):
        if (room := room - len(one["goal"].encode(errors="replace")) - _DIAGNOSTIC_BYTES) >= 0:
            sorries.append(one)
    short = [kept[index] for index in sorted(kept)]
    if short == diagnostics and sorries == data.get("sorries", []):
        return dict(data)
    return {**data, "diagnostics": [*short, {"severity": "info", "message": _NOTE}], "sorries": sorries}


def gather(stored: Iterable[dict[str, Any]], sizes: Sequence[int], room: int) -> list[Outcome]:
    """Makes outcomes of the `stored` rows, whose sizes in bytes are `sizes`.

    If they need more than `room`, the longest outputs are cut. That does not change `result_sha256`.
    """
    share = _share([max(size - _BARE_BYTES, 0) for size in sizes], room)
    # Most values are the same for all of a job's items, so equal values share one object.
    seen: dict[str, Any] = {}

    def shared(key: str, value: Any) -> Any:
        if key == "execution":
            return {sys.intern(name): shared(name, part) for name, part in value.items()}
        is_own = isinstance(value, int | float) or (value and key in ("diagnostics", "sorries"))
        return value if is_own else seen.setdefault(repr(value), value)

    outcomes = []
    for fields in stored:
        data = fields.pop("data", {})
        kept = data if share is None else _shortened(data, share)
        outcomes.append(Outcome(**fields, data={sys.intern(key): shared(key, kept[key]) for key in kept}))
    return outcomes
