"""Lays out a chart of stacked bars. Widths are percentages, so it fits any page without scaling text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from leanref_service.dashboard.formats import moment

_HEIGHT = 120


@dataclass(frozen=True)
class Bar:
    x: float
    title: str
    # Each part's tone (the name of its colour), top and height.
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
    """The top of the axis: a round number, at least `highest`, whose half is round too."""
    tops = (int(step * 10**power) for power in count() for step in (2, 4, 6, 10))
    return next(top for top in tops if top >= highest)


def _short(number: int) -> str:
    return next(
        (f"{number / size:g}{unit}" for size, unit in ((1e6, "M"), (1e3, "k")) if number >= size), str(number)
    )


def stacked(periods: Sequence[tuple[float, Mapping[str, int]]]) -> Chart:
    """A chart with a bar for each period, from the period's start time and its counts by tone."""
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
