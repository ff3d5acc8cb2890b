"""The paired difference between two tiers, with a bootstrap interval."""

from collections.abc import Sequence
from typing import Any

from leanref.scoring.intervals import RESAMPLES, Tally, difference
from leanref.tracks.judgment.scorer import Mark

METHOD = f"95% percentile bootstrap over captures, {RESAMPLES} resamples with a fixed seed"


def tally(marks: Sequence[Mark], classes: Sequence[str]) -> Tally:
    """What one task adds to balanced accuracy."""
    return [(marks.count((name, True)), sum(gold == name for gold, _ in marks)) for name in classes]


def tier_difference(
    pairs: Sequence[tuple[Sequence[Mark], Sequence[Mark]]], classes: Sequence[str]
) -> dict[str, Any]:
    """Whole captures are resampled, since the rulings within one are not independent."""
    tiers = list(zip(*pairs, strict=True))
    tallies: dict[str, list[list[Tally]]] = {
        "balanced_accuracy": [[tally(marks, classes) for marks in tier] for tier in tiers],
        "accuracy": [[[(sum(right for _, right in marks), len(marks))] for marks in tier] for tier in tiers],
    }
    result: dict[str, Any] = {"captures": len(pairs), "method": METHOD}
    for metric, (first, second) in tallies.items():
        gain = difference(first, second)
        result[metric] = {"difference": gain.value, "interval": gain.interval}
    return result
