"""Ranks runs on the same tasks under the same conditions, and refuses any others."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

from leanref.errors import InputError, Problem
from leanref.scoring import intervals
from leanref.scoring.standing import Metric, Standing


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _shown(value: Any) -> str:
    is_long = isinstance(value, list) and len(value) > 5
    return _some(list(map(str, value))) if is_long else json.dumps(value, ensure_ascii=False)


def _differences(first: Standing, other: Standing) -> Iterator[str]:
    if first.track != other.track:
        yield f"the tracks differ: {first.name} is on {first.track}, and {other.name} on {other.track}"
        return
    for has, lacks in ((first, other), (other, first)):
        if only := has.tasks.keys() - lacks.tasks.keys():
            yield f"the tasks differ: {has.name} has {_some(only)}, and {lacks.name} does not"
    if changed := [task for task in first.tasks if task in other.tasks and not first.has_same(task, other)]:
        yield f"the tasks differ: {first.name} and {other.name} have different versions of {_some(changed)}"
    for part, ours in first.conditions.items():
        theirs = other.conditions[part]
        for key in sorted({*ours, *theirs}):
            # A result from an earlier release lacks the switches that it had no way to turn on.
            if (ours.get(key) or None) != (theirs.get(key) or None):
                values = (
                    f"{_shown(ours.get(key))} in {first.name} and {_shown(theirs.get(key))} in {other.name}"
                )
                yield f"the {part} differs: {key} is {values}"


def _shared_ks(runs: Sequence[Standing]) -> list[int]:
    """The values of k that every run reports; failing that, those that any reports and all can compute."""
    possible = sorted(k for k in {k for run in runs for k in run.ks} if all(run.gives(k) for run in runs))
    return [k for k in possible if all(k in run.ks for run in runs)] or possible


def metrics_of(runs: Sequence[Standing], ks: Sequence[int] = ()) -> list[str]:
    """The names of the metrics on which comparable runs are ranked."""
    if not runs[0].samples:
        return [name for name in runs[0].points if all(name in run.points for run in runs)]
    first = {run.name_of_first for run in runs}
    names = [min(first) if k == 1 and len(first) == 1 else f"pass@{k}" for k in ks or _shared_ks(runs)]
    variants = sorted({variant for run in runs for variant in run.variants})
    return [name + variant for name in names for variant in ("", *variants)]


def _why_no_pass_at_k(run: Standing, k: int) -> str:
    if not run.samples:
        return f"{run.name} is no run of Lean proofs, so --k does not apply"
    cause = (
        "was run with --first-success" if k <= run.most_k else f"has a problem with only {run.most_k} samples"
    )
    return f"{run.name} {cause}, so it gives no pass@{k}"


def refusals(runs: Sequence[Standing], ks: Sequence[int] = ()) -> list[str]:
    """Every reason why the runs cannot be ranked together."""
    causes = [cause for other in runs[1:] for cause in _differences(runs[0], other)]
    causes += [
        f"{run.name} has no verdict for {run.no_verdict:,} of its answers, so grade it again"
        for run in runs
        if run.no_verdict
    ]
    causes += dict.fromkeys(_why_no_pass_at_k(run, k) for run in runs for k in ks if not run.gives(k))
    if not (causes or metrics_of(runs, ks)):
        each = "; ".join(f"{run.name} has {', '.join(metrics_of([run])) or 'none'}" for run in runs)
        causes.append(f"the runs share no metric: {each}")
    return causes


@dataclass(frozen=True)
class Place:
    rank: int
    run: Standing
    metric: Metric


def rank(runs: Sequence[Standing], metric: str) -> list[Place]:
    """Ranks the runs that have the metric, best first. Equal scores share a rank, and keep their order."""
    found = {run: measured for run in runs if (measured := run.metric(metric))}
    # Scores are rounded, since adding the same numbers in another order can change the last digit.
    levels = {run: round(measured.estimate.value, 12) for run, measured in found.items()}
    places = (Place(1 + sum(one > levels[run] for one in levels.values()), run, found[run]) for run in found)
    return sorted(places, key=lambda place: place.rank)


@lru_cache(maxsize=512)
def lead(ours: Metric, theirs: Metric) -> intervals.Estimate:
    """The first score minus the second, with its interval."""
    return intervals.lead(theirs.in_order, ours.in_order)


def _leaderboard(places: Sequence[Place]) -> dict[str, Any]:
    rows, pairs = [], []
    for place in places:
        by_others = set[str]().union(*(other.metric.solved for other in places if other is not place))
        rows.append(
            {
                "rank": place.rank,
                "run": place.run.name,
                "score": place.metric.estimate.value,
                "interval": place.metric.estimate.interval,
                "solved": len(place.metric.solved),
                "solved_only_here": sorted(place.metric.solved - by_others),
            }
        )
    for better, worse in combinations(places, 2):
        gap = lead(better.metric, worse.metric)
        pairs.append(
            {
                "run": better.run.name,
                "minus": worse.run.name,
                "difference": gap.value,
                "interval": gap.interval,
            }
        )
    return {"tasks": len(places[0].metric.tallies), "leaderboard": rows, "differences": pairs}


def _groups(runs: Sequence[Standing], column: str) -> dict[str, set[str]]:
    """Groups the tasks by their value in `column`.

    All runs have the same tasks, so the first run that records the column is used.
    """
    for run in runs:
        groups = defaultdict[str, set[str]](set)
        for task, columns in run.groups.items():
            for label in columns.get(column, ()):
                groups[label].add(task)
        if groups:
            return dict(sorted(groups.items()))
    known = sorted({name for run in runs for columns in run.groups.values() for name in columns})
    others = f"they have {', '.join(known)}" if known else "they have none"
    raise InputError(
        f"--by {column}: no run has this column of the tasks; {others}. `leanref eval --by` keeps one"
    )


def compare(runs: Sequence[Standing], ks: Sequence[int] = (), by: Sequence[str] = ()) -> dict[str, Any]:
    """Builds the report of `leanref compare`: a leaderboard for each metric.

    The runs' names have to be distinct. For each column in `by`, every group of tasks is also ranked alone.
    """
    if causes := refusals(runs, ks):
        raise InputError(map(Problem, causes))
    metrics = metrics_of(runs, ks)

    def boards(runs: Sequence[Standing]) -> dict[str, Any]:
        ranked = {name: rank(runs, name) for name in metrics}
        return {name: _leaderboard(places) for name, places in ranked.items() if places}

    breakdown = {
        column: {
            label: boards([run.on(tasks) for run in runs]) for label, tasks in _groups(runs, column).items()
        }
        for column in by
    }
    return {
        "schema_version": 1,
        "track": runs[0].track,
        "runs": [run.name for run in runs],
        "metrics": boards(runs),
        **({"breakdown": breakdown} if by else {}),
    }
