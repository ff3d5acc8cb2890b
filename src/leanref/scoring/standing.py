"""What a run comes to, whatever its track: all that is needed to score it and to rank it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from leanref.scoring import intervals
from leanref.scoring.counts import Count

# Each ends the name of a variant of pass@k.
OF_COMPILING, WITH_UNCONFIRMED = " of compiling", " with unconfirmed answers"
_PASS_AT = re.compile(rf"pass@([1-9]\d{{0,8}})({OF_COMPILING}|{WITH_UNCONFIRMED}|)")


@dataclass(frozen=True, eq=False)
class Metric:
    # By task.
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
    """A run of Lean proofs has `samples`, from which each pass@k follows. Any other has `points`."""

    name: str
    track: str
    # The hash of each, by id.
    tasks: Mapping[str, str]
    # Its `policy` and, if it ran Lean, its `environment`.
    conditions: Mapping[str, Mapping[str, Any]]
    points: Mapping[str, Metric] = field(default_factory=dict)
    samples: Mapping[str, Count] = field(default_factory=dict)
    # The ks that the run itself reports. If it stopped at each task's first success, it can give no others.
    ks: Sequence[int] = ()
    stopped_early: bool = False
    # What the run itself calls pass@1.
    name_of_first: str = "pass@1"
    # The tasks whose statements do not compile.
    invalid: frozenset[str] = frozenset()
    # By task and column, the groups that the task is in.
    groups: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    no_verdict: int = 0
    # Whether its answers are the references, so that it measures no model.
    is_self_test: bool = False
    # By task, the hash of what it means, where the run records that.
    meanings: Mapping[str, str] = field(default_factory=dict)
    _metrics: dict[str, Metric | None] = field(default_factory=dict, init=False, repr=False)

    def has_same(self, task: str, other: "Standing") -> bool:
        """Whether a task of both runs is the same: by its meaning, or by its text if one lacks that."""
        if task in self.meanings and task in other.meanings:
            return self.meanings[task] == other.meanings[task]
        return self.tasks[task] == other.tasks[task]

    @cached_property
    def most_k(self) -> int:
        """The fewest samples of a task that has any."""
        sizes = (count.samples for count in self.samples.values() if count.samples)
        return min(sizes, default=max(self.ks, default=0))

    def gives(self, k: int) -> bool:
        return k in self.ks if self.stopped_early else k <= self.most_k

    @property
    def variants(self) -> list[str]:
        """The endings of its pass@k metrics that can differ from the plain one."""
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
    """The powers of two, and each run's highest."""
    highest = {run.most_k for run in runs} - {0}
    ks = {*highest, *(2**power for power in range(max(highest, default=0).bit_length()))}
    return sorted(k for k in ks if any(run.gives(k) for run in runs))
