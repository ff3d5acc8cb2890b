"""Stacked bars and curves. Widths are percentages, so that a chart fits any page without scaling its text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from math import log

from leanref_service.dashboard.formats import moment

_HEIGHT = 120
_CURVES_HEIGHT = 180
# In percent, the room that a label along the bottom needs on a phone.
_TICK_GAP = 8


@dataclass(frozen=True)
class Bar:
    x: float
    title: str
    # Each part's tone, top and height.
    parts: list[tuple[str, float, float]]


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    # Each line's label and position.
    grid: list[tuple[str, float]]
    totals: dict[str, int]
    height: int = _HEIGHT


def _ceiling(highest: int) -> int:
    """A round number whose half is round too."""
    tops = (int(step * 10**power) for power in count() for step in (2, 4, 6, 10))
    return next(top for top in tops if top >= highest)


def _short(number: int) -> str:
    return next(
        (f"{number / size:g}{unit}" for size, unit in ((1e6, "M"), (1e3, "k")) if number >= size), str(number)
    )


def stacked(periods: Sequence[tuple[float, Mapping[str, int]]]) -> Chart:
    """From each period's start and its counts by tone."""
    top = _ceiling(max(sum(counts.values()) for _, counts in periods))
    bars = []
    for index, (start, counts) in enumerate(periods):
        parts, y = [], float(_HEIGHT)
        for tone, number in counts.items():
            if number:
                # One failure among thousands of passes must still show.
                height = max(_HEIGHT * number / top, 1.5)
                y -= height
                parts.append((tone, round(y, 1), round(height, 1)))
        if parts:
            said = (f"{n:,} {tone}" if len(counts) > 1 else f"{n:,}" for tone, n in counts.items() if n)
            bars.append(
                Bar(round(100 * index / len(periods), 2), f"{moment(start)}: {', '.join(said)}", parts)
            )
    return Chart(
        bars,
        bar_width=round(78 / len(periods), 2),
        grid=[(_short(value), _HEIGHT * (1 - value / top)) for value in (0, top // 2, top)],
        totals={tone: sum(counts[tone] for _, counts in periods) for tone in periods[0][1]},
    )


@dataclass(frozen=True)
class Point:
    k: int
    value: float
    x: float
    y: float


@dataclass(frozen=True)
class Curves:
    lines: list[list[Point]]
    grid: list[tuple[str, float]]
    # Each label along the bottom, and its position.
    ticks: list[tuple[int, float]]
    height: int = _CURVES_HEIGHT


def curves(series: Sequence[Sequence[tuple[int, float]]]) -> Curves:
    """pass@k against k, whose scale is logarithmic. Some k has to be above 1."""
    ks = sorted({k for points in series for k, _ in points})
    highest = max(value for points in series for _, value in points)
    top = next(top for top in (0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0) if top >= highest)

    def x_of(k: int) -> float:
        return round(96 * log(k) / log(ks[-1]) + 2, 2)

    def y_of(value: float) -> float:
        return round(_CURVES_HEIGHT * (1 - value / top), 1)

    ticks: list[tuple[int, float]] = []
    for k in reversed(ks):
        if not ticks or ticks[-1][1] - x_of(k) >= _TICK_GAP:
            ticks.append((k, x_of(k)))
    return Curves(
        [[Point(k, value, x_of(k), y_of(value)) for k, value in points] for points in series],
        [(f"{100 * value:g}%", y_of(value)) for value in (0, top / 2, top)],
        ticks,
    )
