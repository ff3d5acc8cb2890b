"""How pages write numbers, times and a report's fields. Each function is a template filter."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from leanref.common import some_of
from leanref.files.hashing import sha256
from leanref.store.batches import BatchRecord
from leanref.store.records import VERDICT_COLUMNS, JobRecord
from leanref.tracks.graph.track import graph_verdict, why_malformed
from leanref.tracks.judgment.track import judgment_verdict
from leanref_service.dashboard.labels import write_labels

# Lean's errors for a missing module. They read as if the installation were broken, so pages explain them.
_NO_MODULE = re.compile(r"unknown module prefix '(\S+)'|object file '.*' of module (\S+) does not exist")


def count(number: int, one: str = "", many: str = "") -> str:
    noun = one if number == 1 or not one else many or f"{one}s"
    return f"{number:,} {noun}".rstrip()


def percent(rate: float) -> str:
    # Rounding must not turn "nearly all" into "all", nor "a few" into "none".
    return f"{100 * (min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate):.1f}%"


def span(interval: Sequence[float]) -> str:
    return " to ".join(map(percent, interval))


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−") if difference else "0.0"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%SZ")


def ago(seconds: float) -> str:
    age = time.time() - seconds
    units = ((86_400, "d"), (3600, "h"), (60, "min"))
    return next((f"{age // size:.0f} {unit} ago" for size, unit in units if age >= size), "just now")


def words(key: str) -> str:
    return key.replace("_", " ").capitalize()


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        return ", ".join(map(plain, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{key}: {plain(inner)}" for key, inner in value.items()) or "none"
    return "none" if value is None else str(value)


def tally(numbers: Mapping[str, int]) -> str:
    """Counts in words, such as "2 failed, 5 passed". Verdicts other than `passed` come first."""
    words = sorted((word for word in numbers if numbers[word]), key=lambda word: word == "passed")
    return ", ".join(f"{numbers[word]:,} {word}" for word in words)


def anchor(name: str) -> str:
    """An element's id, for a name that may hold any character."""
    return f"at-{sha256(name.encode(errors='replace'))[:12]}"


def label(pair: tuple[str, str]) -> str:
    return write_labels([pair])


def missing_module(message: str) -> str | None:
    return found[1] or found[2] if (found := _NO_MODULE.match(message)) else None


def verdicts(batch: BatchRecord) -> dict[str, int]:
    return {verdict: batch.totals[column] for verdict, column in VERDICT_COLUMNS.items()}


def shares(work: JobRecord | BatchRecord) -> dict[str, int]:
    """The number of finished items for each colour of a bar. Items with no verdict count as `info`."""
    counts, done = (
        (work.verdicts, work.done) if isinstance(work, JobRecord) else (verdicts(work), work.totals["done"])
    )
    return {**counts, "info": done - sum(counts.values())}


def disclaimed(report: Mapping[str, Any]) -> list[str]:
    endings = ("_verified", "_authenticated", "_claim", "_enforced")
    return [key for key, value in report.items() if value is False and key.endswith(endings)]


def hashes(report: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in {**report, **report.get("export", {}), **report.get("inputs", {})}.items():
        name, found, _ = key.partition("_sha256")
        for digest in value if isinstance(value, list) and found else [value]:
            if found and isinstance(digest, str):
                yield name, digest


FILTERS = {
    function.__name__: function
    for function in (
        *(count, percent, span, points, duration, moment, ago, words, as_json, plain),
        *(tally, anchor, label, verdicts, shares, disclaimed, hashes, graph_verdict, why_malformed),
        *(judgment_verdict, missing_module, some_of),
    )
}
