"""Scores and their 95% intervals, for every track. SciPy computes the intervals.

Each task gives a tally, and tasks are what is resampled: an interval says how the score would vary on
other tasks like these.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

RESAMPLES = 2000
# 95%, adjusted so that each end is one of the resampled scores, with 2.5% of them beyond it.
_LEVEL = 1 - 0.05 * RESAMPLES / (RESAMPLES - 1)
# So many tasks are drawn at a time, which bounds the memory.
_DRAWS = 1_000_000

# For each class of a task's decisions: the points earned and the points possible. Most tracks have one class.
Tally = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Estimate:
    value: float
    # None where the tasks cannot give one.
    interval: list[float] | None


def _mean_of_classes(sums: Any) -> float:
    """A class that no task has is left out."""
    shares = [Fraction(earned) / Fraction(possible) for earned, possible in sums.tolist() if possible]
    return float(sum(shares, Fraction()) / len(shares))


def _bootstrap(tallies: Sequence[Tally]) -> Estimate:
    # Imported here, since it takes a second and 70 MB that most commands and the API have no use for.
    import numpy as np
    from scipy import stats

    class Draws(np.random.RandomState):
        """The draws of Python's `random.Random(0).choices`, which published judgment reports rest on."""

        def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
            return (self.random_sample(size) * high).astype(dtype)

    table = np.array(tallies, dtype=float)
    value = _mean_of_classes(table.sum(axis=0))
    if len(table) == 1:  # Its interval would have no width, which would read as certainty.
        return Estimate(value, None)
    found = stats.bootstrap(
        (np.arange(len(table)),),
        lambda drawn: _mean_of_classes(table.take(drawn, axis=0).sum(axis=0)),
        n_resamples=RESAMPLES,
        batch=max(1, _DRAWS // len(table)),
        vectorized=False,
        method="percentile",
        confidence_level=_LEVEL,
        random_state=Draws([0]),
    )
    return Estimate(value, list(map(float, found.confidence_interval)))


def score(tallies: Sequence[Tally]) -> Estimate:
    """With Wilson's interval if each task is simply right or wrong, and else a percentile bootstrap."""
    from scipy import stats

    if any(list(tally) not in ([(0, 1)], [(1, 1)]) for tally in tallies):
        found = _bootstrap(sorted(map(list, tallies)))  # Sorted, so that the tasks' order changes nothing.
        # Tasks that all score alike give an interval of no width.
        return found if len(set(found.interval or ())) == 2 else Estimate(found.value, None)
    right = sum(int(tally[0][0]) for tally in tallies)
    interval = stats.binomtest(right, len(tallies)).proportion_ci(method="wilson")
    # Rounded, since the last digits depend on the machine's mathematics library.
    return Estimate(right / len(tallies), [round(float(end), 12) for end in interval])


def _gains(first: Sequence[Tally], second: Sequence[Tally]) -> list[Tally]:
    return [
        [(after - before, possible) for (before, possible), (after, _) in zip(one, other, strict=True)]
        for one, other in zip(first, second, strict=True)
    ]


def difference(first: Sequence[Tally], second: Sequence[Tally]) -> Estimate:
    """The second score minus the first, on the same tasks in the same order, which are resampled in pairs.

    Judgment reports store this interval. It is too narrow on few tasks, so runs are compared by `lead`.
    """
    return _bootstrap(_gains(first, second))


def lead(first: Sequence[Tally], second: Sequence[Tally]) -> Estimate:
    """Like `difference`, but its interval is found with two more tasks: each run wholly wins one of them.

    A bootstrap sees only the outcomes that occurred, so three wins out of three would read as certainty.
    This is Agresti and Min's adjustment for paired proportions, applied to resampling.
    """
    import numpy as np

    gains = _gains(first, second)
    table = np.array(gains, dtype=float)
    value, sizes = _mean_of_classes(table.sum(axis=0)), table[:, :, 1].mean(axis=0)
    added = ([(sign * size, size) for size in sizes] for sign in (1, -1))
    # Rounded, since an end at zero can come out a hair beside it.
    ends = [value, *(round(end, 12) + 0 for end in _bootstrap([*gains, *added]).interval or ())]
    return Estimate(value, [min(ends), max(ends)])
