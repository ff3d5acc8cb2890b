"""A comparison for a person to read, at a terminal or in Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leanref.render.columns import print_columns
from leanref.render.evaluation import with_interval
from leanref.render.terminal import inert

HEAD = ("rank", "run", "score (95% interval)", "solved", "minus the first (95% interval, paired)")
_TASKS_LISTED = 20


def _rows(metric: Mapping[str, Any]) -> list[list[str]]:
    first = metric["leaderboard"][0]["run"]
    behind = {
        # Unlike negating, subtracting from zero never gives -0.0.
        pair["minus"]: with_interval(
            0 - pair["difference"], [0 - end for end in reversed(pair["interval"] or [])], "+"
        )
        for pair in metric["differences"]
        if pair["run"] == first
    }
    return [
        [
            str(row["rank"]),
            row["run"],
            with_interval(row["score"], row["interval"]),
            str(row["solved"]),
            behind.get(row["run"], "-"),
        ]
        for row in metric["leaderboard"]
    ]


def _solved_by_one(metric: Mapping[str, Any]) -> Iterator[str]:
    for row in metric["leaderboard"]:
        if tasks := row["solved_only_here"]:
            more = f" and {len(tasks) - _TASKS_LISTED:,} more" if len(tasks) > _TASKS_LISTED else ""
            yield f"Only {row['run']} solved {', '.join(tasks[:_TASKS_LISTED])}{more}"


def sections(comparison: Mapping[str, Any]) -> Iterator[tuple[str, list[list[str]], list[str]]]:
    """Each metric's title, rows and notes. Notes that the next metric repeats are shown only there."""
    metrics = dict(comparison["metrics"])
    for column, groups in comparison.get("breakdown", {}).items():
        metrics |= {
            f"{name}, {column}={label}": one for label in groups for name, one in groups[label].items()
        }
    notes = [list(_solved_by_one(metric)) for metric in metrics.values()]
    for (name, metric), own, following in zip(metrics.items(), notes, [*notes[1:], []], strict=True):
        yield f"{name}, on {metric['tasks']:,} tasks", _rows(metric), [] if own == following else own


def print_table(comparison: Mapping[str, Any]) -> None:
    for place, (title, rows, notes) in enumerate(sections(comparison)):
        print("\n" * bool(place) + inert(title))
        print_columns(HEAD, rows)
        for note in notes:
            print(inert(" ".join(note.split())))


def _escaped(text: str) -> str:
    return inert(re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", " ".join(text.split())))


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def print_markdown(comparison: Mapping[str, Any]) -> None:
    blocks = []
    for title, rows, notes in sections(comparison):
        table = "\n".join([_line(HEAD), "|--:|---|--:|--:|--:|", *map(_line, rows)])
        blocks += [f"### {_escaped(title)}", table, *map(_escaped, notes)]
    print("\n\n".join(blocks))
