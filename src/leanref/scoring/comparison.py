"""Ranks runs on the same tasks under the same conditions, and refuses any others."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from leanref.errors import InputError, Problem
from leanref.scoring import intervals

# Ends the name of a metric that counts unconfirmed answers as right. It is shown only if some run has any.
WITH_UNCONFIRMED = " with unconfirmed answers"


@dataclass(frozen=True)
class Metric:
    # By task.
    tallies: Mapping[str, intervals.Tally]
    solved: set[str]

    @property
    def in_order(self) -> list[intervals.Tally]:
        return [self.tallies[task] for task in sorted(self.tallies)]


@dataclass(frozen=True)
class Standing:
    """One run."""

    name: str
    track: str
    # The hash of each, by id.
    tasks: Mapping[str, str]
    # Its `policy` and, if it ran Lean, its `environment`.
    conditions: Mapping[str, Mapping[str, Any]]
    metrics: Mapping[str, Metric]
    no_verdict: int = 0


def _some(names: Collection[str]) -> str:
    return ", ".join(sorted(names)[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")


def _shown(value: Any) -> str:
    is_long = isinstance(value, list) and len(value) > 5
    return _some(list(map(str, value))) if is_long else json.dumps(value, ensure_ascii=False)


def differences(first: Standing, other: Standing) -> Iterator[str]:
    """All that keeps two runs from being compared."""
    if first.track != other.track:
        yield f"the tracks differ: {first.name} is on {first.track}, and {other.name} on {other.track}"
        return
    for has, lacks in ((first, other), (other, first)):
        if only := has.tasks.keys() - lacks.tasks.keys():
            yield f"the tasks differ: {has.name} has {_some(only)}, and {lacks.name} does not"
    if changed := [task for task, digest in first.tasks.items() if other.tasks.get(task, digest) != digest]:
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


def _plain(metrics: Collection[str]) -> list[str]:
    return [metric for metric in metrics if not metric.endswith(WITH_UNCONFIRMED)]


def _require_comparable(runs: Sequence[Standing]) -> list[str]:
    """Gives the metrics that all of them have."""
    causes = [cause for other in runs[1:] for cause in differences(runs[0], other)]
    causes += [
        f"{run.name} has no verdict for {run.no_verdict:,} of its answers, so grade it again"
        for run in runs
        if run.no_verdict
    ]
    shared = [metric for metric in runs[0].metrics if all(metric in run.metrics for run in runs)]
    shared = [
        metric
        for metric in shared
        if not metric.endswith(WITH_UNCONFIRMED)
        or any(run.metrics[metric] != run.metrics[metric.removesuffix(WITH_UNCONFIRMED)] for run in runs)
    ]
    if not (shared or causes):
        each = "; ".join(f"{run.name} has {', '.join(_plain(run.metrics)) or 'none'}" for run in runs)
        causes.append(f"the runs share no metric: {each}")
    if causes:
        raise InputError(map(Problem, causes))
    return shared


def _leaderboard(metrics: Mapping[str, Metric]) -> dict[str, Any]:
    scores = {name: intervals.score(metric.in_order) for name, metric in metrics.items()}
    # Sums of the same shares in another order can differ in their last digit.
    level = {name: round(score.value, 12) for name, score in scores.items()}
    ranked = sorted(metrics, key=lambda name: -level[name])
    rows, pairs = [], []
    for name in ranked:
        by_others = set[str]().union(*(metrics[other].solved for other in ranked if other != name))
        rows.append(
            {
                "rank": 1 + sum(value > level[name] for value in level.values()),
                "run": name,
                "score": scores[name].value,
                "interval": scores[name].interval,
                "solved": len(metrics[name].solved),
                "solved_only_here": sorted(metrics[name].solved - by_others),
            }
        )
    for better, worse in combinations(ranked, 2):
        lead = intervals.difference(metrics[worse].in_order, metrics[better].in_order)
        pairs.append({"run": better, "minus": worse, "difference": lead.value, "interval": lead.interval})
    return {"tasks": len(metrics[ranked[0]].tallies), "leaderboard": rows, "differences": pairs}


def compare(runs: Sequence[Standing]) -> dict[str, Any]:
    """The runs' names have to be distinct."""
    metrics = _require_comparable(runs)
    return {
        "schema_version": 1,
        "track": runs[0].track,
        "runs": [run.name for run in runs],
        "metrics": {name: _leaderboard({run.name: run.metrics[name] for run in runs}) for name in metrics},
    }
