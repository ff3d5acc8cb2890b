"""The rules of an episode's budget. A live run applies them to each step, and `verify` to each transcript."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from leanref.wire import Budget, EpisodeState

INVALID_TARGET = "invalid-target"


class Taken(Protocol):
    """The fields of a step that the rules read."""

    @property
    def action(self) -> str: ...
    @property
    def verdict(self) -> str | None: ...
    @property
    def reason(self) -> str | None: ...
    @property
    def seconds(self) -> float: ...


def lacks_verdict(step: Taken) -> bool:
    """Whether a step still has to be run, or run again.

    A submission that met a fault of ours is run again. A check that met one is not, but costs nothing.
    """
    met_fault = step.verdict == "error" and step.reason != INVALID_TARGET
    return step.verdict is None or (step.action == "submit" and met_fault)


@dataclass
class Spent:
    """What an episode's steps have used."""

    checks: int = 0
    scratch: int = 0
    seconds: float = 0
    submitted: bool = False

    @classmethod
    def by(cls, steps: Iterable[Taken]) -> "Spent":
        spent = cls()
        for step in steps:
            spent.add(step)
        return spent

    def add(self, step: Taken) -> None:
        if step.action == "submit":
            self.submitted = True
        elif step.verdict != "error":
            self.checks += 1
            self.scratch += step.action == "scratch"
            self.seconds = round(self.seconds + step.seconds, 3)

    def refusal(self, action: str, budget: Budget) -> str | None:
        """Why the episode may not take a step with this `action` next, or None if it may."""
        if self.submitted:
            return "this task has been submitted, and a submission is final"
        if action == "submit":
            return None
        if self.checks >= budget.checks:
            return f"the budget of {budget.checks} checks is used up; only `submit` is left"
        if budget.cpu_seconds is not None and self.seconds >= budget.cpu_seconds:
            return f"the budget of {budget.cpu_seconds:g} CPU seconds is used up; only `submit` is left"
        return None

    def state(self, task: str, budget: Budget) -> EpisodeState:
        seconds = budget.cpu_seconds and max(0, round(budget.cpu_seconds - self.seconds, 3))
        checks = 0 if self.refusal("check", budget) else budget.checks - self.checks
        return EpisodeState(task=task, checks_left=checks, cpu_seconds_left=seconds, submitted=self.submitted)
