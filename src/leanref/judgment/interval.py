"""The paired difference between two tiers, with a bootstrap interval."""

import random
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from leanref.judgment.scorer import Mark, mean_recall

RESAMPLES = 2000
METHOD = f"95% percentile bootstrap over captures, {RESAMPLES} resamples with a fixed seed"

# For each of the two classes: how many more decisions t2 got right than t1, and how many there were.
_Gain = tuple[int, int, int, int]


def _gain(first: Sequence[Mark], second: Sequence[Mark], classes: Sequence[str]) -> _Gain:
    before, after = Counter(first), Counter(second)
    a, b = ((after[c, True] - before[c, True], before[c, True] + before[c, False]) for c in classes)
    return (*a, *b)


def _differences(gains: Sequence[_Gain]) -> tuple[Fraction, Fraction]:
    gain_a, total_a, gain_b, total_b = map(sum, zip(*gains, strict=True))
    return mean_recall([(gain_a, total_a), (gain_b, total_b)]), Fraction(gain_a + gain_b, total_a + total_b)


def tier_difference(
    pairs: Sequence[tuple[Sequence[Mark], Sequence[Mark]]], classes: Sequence[str]
) -> dict[str, Any]:
    """Whole captures are resampled, since the rulings within one are not independent."""
    gains = [_gain(first, second, classes) for first, second in pairs]
    generator = random.Random(0)
    # One capture would give an interval of no width, which would read as certainty.
    draws = [
        _differences(generator.choices(gains, k=len(gains))) for _ in range(RESAMPLES * (len(gains) > 1))
    ]
    result: dict[str, Any] = {"captures": len(gains), "method": METHOD}
    tail = RESAMPLES // 40
    for index, metric in enumerate(("balanced_accuracy", "accuracy")):
        spread = sorted(float(draw[index]) for draw in draws)
        result[metric] = {
            "difference": float(_differences(gains)[index]),
            "interval": [spread[tail], spread[-1 - tail]] if spread else None,
        }
    return result
