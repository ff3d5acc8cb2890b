"""Defines `Standing`: all that is needed to score and rank a graded run, whatever its track."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from leanref.scoring import intervals
from leanref.scoring.counts import Count

# Suffixes that name variants of pass@k, as in "pass@1 of compiling".
OF_COMPILING, WITH_UNCONFIRMED = " of compiling", " with unconfirmed answers"
_PASS_AT = re.compile(rf"pass@([1-9]\d{{0,8}})({OF_COMPILING}|{WITH_UNCONFIRMED}|)")


@dataclass(frozen=True, eq=False)
class Metric:
    """One way of scoring a run, such as pass@1."""

    # The points earned and the points possible, by task id.
    tallies: Mapping[str, intervals.Tally]
    solved: set[str]

    @property
    def in_order(self) -> list[intervals.Tally]:
        return [self.tallies[task] for task in sorted(self.tallies)]

    @cached_property
    def estimate(self) -> intervals.Estimate:
        return intervals.score(self.in_order)

    def on(self, tasks: Collection[str]) -> "Metric":
        return Metric(
            {task: tally for task, tally in self.tallies.items() if task in tasks}, self.solved & set(tasks)
        )


@dataclass(frozen=True, eq=False)
class Standing:
    """A graded run. A run of Lean proofs has `samples`, which give each pass@k; any other has `points`."""

    name: str
    track: str
    # The hash of each task, by its id.
    tasks: Mapping[str, str]
    # What two runs must share to be compared: the `policy` and, if the run used Lean, the `environment`.
    conditions: Mapping[str, Mapping[str, Any]]
    points: Mapping[str, Metric] = field(default_factory=dict)
    samples: Mapping[str, Count] = field(default_factory=dict)
    # The values of k that the run itself reports. A run that stopped at each task's first success
    # (`stopped_early`) can give pass@k for no others.
    ks: Sequence[int] = ()
    stopped_early: bool = False
    # What the run itself calls pass@1.
    name_of_first: str = "pass@1"
    # The tasks whose statements do not compile.
    invalid: frozenset[str] = frozenset()
    # By task and column, the groups that the task is in.
    groups: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    no_verdict: int = 0
    # Whether the run's answers are the reference answers, so that it measures no model.
    is_self_test: bool = False
    # The hash of each task's meaning, by its id, if the run records it.
    meanings: Mapping[str, str] = field(default_factory=dict)
    _metrics: dict[str, Metric | None] = field(default_factory=dict, init=False, repr=False)

    def has_same(self, task: str, other: "Standing") -> bool:
        """Whether a task is the same in both runs: by its meaning if both record that, else by its hash."""
        if task in self.meanings and task in other.meanings:
            return self.meanings[task] == other.meanings[task]
        return self.tasks[task] == other.tasks[task]

    @cached_property
    def most_k(self) -> int:
        """The largest k that the samples allow: the fewest samples of any task that has some."""
        sizes = (count.samples for count in self.samples.values() if count.samples)
        return min(sizes, default=max(self.ks, default=0))

    def gives(self, k: int) -> bool:
        return k in self.ks if self.stopped_early else k <= self.most_k

    @property
    def variants(self) -> list[str]:
        """The suffixes of those variants of pass@k that can differ from plain pass@k for this run."""
        has_unconfirmed = any(count.unconfirmed for count in self.samples.values())
        return [OF_COMPILING] * bool(self.invalid) + [WITH_UNCONFIRMED] * has_unconfirmed

    def metric(self, name: str) -> Metric | None:
        if name not in self._metrics:
            self._metrics[name] = self._pass_at(name) if self.samples else self.points.get(name)
        return self._metrics[name]

    def _pass_at(self, name: str) -> Metric | None:
        if name.startswith(self.name_of_first) and not name.startswith("pass@"):
            name = f"pass@1{name.removeprefix(self.name_of_first)}"
        if not ((found := _PASS_AT.fullmatch(name)) and self.gives(k := int(found[1]))):
            return None
        counts = {
            task: count.with_unconfirmed() if found[2] == WITH_UNCONFIRMED else count
            for task, count in self.samples.items()
            if not (found[2] == OF_COMPILING and task in self.invalid)
        }
        tallies = {task: [(count.estimate(k) or 0, 1)] for task, count in counts.items()}
        return Metric(tallies, {task for task, count in counts.items() if count.passed}) if counts else None

    def curve(self, ks: Sequence[int]) -> list[tuple[int, intervals.Estimate]]:
        return [(k, metric.estimate) for k in ks if (metric := self.metric(f"pass@{k}"))]

    def on(self, tasks: Collection[str]) -> Self:
        """The same run on only some of its tasks."""
        points = {name: part for name, whole in self.points.items() if (part := whole.on(tasks)).tallies}
        return replace(
            self,
            tasks={task: digest for task, digest in self.tasks.items() if task in tasks},
            points=points,
            samples={task: count for task, count in self.samples.items() if task in tasks},
            invalid=self.invalid.intersection(tasks),
        )


def curve_ks(runs: Sequence[Standing]) -> list[int]:
    """The values of k at which to plot pass@k: the powers of two, and each run's largest k."""
    highest = {run.most_k for run in runs} - {0}
    ks = {*highest, *(2**power for power in range(max(highest, default=0).bit_length()))}
    return sorted(k for k in ks if any(run.gives(k) for run in runs))
