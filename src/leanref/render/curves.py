"""Lays out a chart of pass@k against k. Widths are percentages, so it fits any page without scaling text."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from leanref.scoring.intervals import Estimate
from leanref.scoring.standing import Standing, curve_ks

_HEIGHT = 180
# In percent, the room that a label along the bottom needs on a phone.
_TICK_GAP = 8
# The number of colours that there are for curves.
_MOST_CURVES = 6


@dataclass(frozen=True)
class Point:
    k: int
    score: Estimate
    x: float
    y: float
    # The two ends of its interval, if it has one.
    ends: list[float]


@dataclass(frozen=True)
class Curves:
    lines: list[list[Point]]
    grid: list[tuple[str, float]]
    # Each label along the bottom, and its position.
    ticks: list[tuple[int, float]]
    height: int = _HEIGHT


def curves(runs: Sequence[Standing]) -> Curves | None:
    """A line for each of the first few runs, on a logarithmic scale of k. None if there is one k."""
    if len(ks := curve_ks(runs[:_MOST_CURVES])) < 2:
        return None
    series = [run.curve(ks) for run in runs[:_MOST_CURVES]]
    highest = max(max(score.interval or [score.value]) for points in series for _, score in points)
    top = next((top for top in (0.04, 0.1, 0.2, 0.4, 0.6, 0.8) if top >= highest), 1.0)

    def x_of(k: int) -> float:
        return round(96 * log(k) / log(ks[-1]) + 2, 2)

    def y_of(value: float) -> float:
        return round(_HEIGHT * (1 - value / top), 1)

    def point(k: int, score: Estimate) -> Point:
        return Point(k, score, x_of(k), y_of(score.value), list(map(y_of, score.interval or ())))

    ticks: list[tuple[int, float]] = []
    for k in reversed(ks):
        if not ticks or ticks[-1][1] - x_of(k) >= _TICK_GAP:
            ticks.append((k, x_of(k)))
    return Curves(
        [[point(*pair) for pair in points] for points in series],
        [(f"{100 * value:g}%", y_of(value)) for value in (0, top / 2, top)],
        ticks,
    )
