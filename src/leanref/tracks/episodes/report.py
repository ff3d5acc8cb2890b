"""Builds the report on a run of episodes from its steps. `verify` recomputes it with the same code."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from leanref.files.hashing import json_line, sha256
from leanref.lean.verdict import UNCONFIRMED
from leanref.results.episodes import CheckerVersion, EpisodeReport, Frozen, Step
from leanref.results.stored import Json
from leanref.scoring.counts import Count, score, score_with_unconfirmed
from leanref.tracks.episodes.rules import INVALID_TARGET, Spent, lacks_verdict


@dataclass
class _Episode:
    spent: Spent = field(default_factory=Spent)
    last_step: str | None = None
    verdict: str | None = None
    reason: str | None = None
    has_no_verdict: bool = False

    def add(self, step: Step) -> None:
        self.spent.add(step)
        self.last_step = step.sha256
        if step.action == "submit":
            self.verdict, self.reason = step.verdict or "error", step.reason
            self.has_no_verdict = lacks_verdict(step)

    def as_item(self) -> Json:
        """The episode as an item for `Count`. With no submission, or on an invalid task, it is unsolved."""
        verdict = "error" if self.has_no_verdict else "passed" if self.verdict == "passed" else "failed"
        return {"verdict": verdict, "reason": self.reason}

    def row(self) -> Json:
        spent = {
            "checks": self.spent.checks,
            "scratch": self.spent.scratch,
            "cpu_seconds": self.spent.seconds,
        }
        return {"verdict": self.verdict, "reason": self.reason, **spent, "last_step": self.last_step}


def _distinct(values: Iterable[Any]) -> list[Any]:
    by_text = {json_line(value): value for value in values}
    return [by_text[text] for text in sorted(by_text)]


def _merged(parts: Sequence[Json]) -> Json:
    """Merges dictionaries. A key whose value changed during the run gets the list of all its values."""
    values = {key: _distinct(part.get(key) for part in parts) for part in parts for key in part}
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}


def build_report(frozen: Frozen, steps: Iterable[Step], closed: bool) -> EpisodeReport:
    """Builds the report. The steps of each episode have to come in order."""
    episodes = defaultdict[tuple[str, int], _Episode](_Episode)
    checkers, unconfirmed = list[CheckerVersion](), dict[str | None, Json]()
    meanings = defaultdict[str, Json](dict)
    for step in steps:
        if step.meaning_sha256:
            meanings[step.task] = {"meaning_sha256": step.meaning_sha256}
        episodes[step.task, step.episode].add(step)
        if step.checker and step.checker not in checkers:
            checkers.append(step.checker)
        if step.action == "submit" and step.reason == UNCONFIRMED:
            row = {"name": step.task, "answer_id": step.answer_id, "answers": step.answers, "samples": 0}
            unconfirmed.setdefault(step.answer_id, row)["samples"] += 1
    numbers, ks = range(1, frozen.episodes + 1), sorted({1, frozen.episodes})
    by_task = {task.id: [episodes[task.id, number] for number in numbers] for task in frozen.tasks}
    counts = {task: Count.of(one.as_item() for one in own) for task, own in by_task.items()}
    every = [one for own in by_task.values() for one in own]
    solved_after = [one.spent.checks for one in every if Count.of([one.as_item()]).passed]
    budget = {f"budget_{name}": value for name, value in frozen.budget}
    return EpisodeReport.model_validate(
        {
            "schema_version": 1,
            "kind": "episodes",
            "frozen_sha256": sha256(frozen.as_bytes()),
            **{name: getattr(frozen, name) for name in ("names", "catalog")},
            "budget": frozen.budget.model_dump(),
            "closed": closed,
            "policy": _merged([one.policy for one in checkers]) | budget,
            "environment": _merged([one.environment for one in checkers]),
            "toolchain": checkers[0].toolchain if checkers else None,
            "driver_sha256": _distinct(one.driver_sha256 for one in checkers),
            "summary": {
                "tasks": len(by_task),
                "episodes": len(every),
                "submitted": sum(one.spent.submitted for one in every),
                "passed": len(solved_after),
                "no_verdict": sum(one.has_no_verdict for one in every),
                "invalid_statements": sum(
                    any(one.reason == INVALID_TARGET for one in own) for own in by_task.values()
                ),
                "checks": sum(one.spent.checks for one in every),
                "scratch": sum(one.spent.scratch for one in every),
            },
            "score": score(counts.values(), ks),
            **score_with_unconfirmed(counts.values(), ks),
            "solved_by_checks": [
                sum(used <= most for used in solved_after) / len(every)
                for most in range(frozen.budget.checks + 1)
            ],
            "unconfirmed_answers": list(unconfirmed.values()),
            "results": [
                {"name": task.id, "sha256": task.sha256, **counts[task.id].row(), **meanings[task.id]}
                | {"episodes": [one.row() for one in by_task[task.id]]}
                for task in frozen.tasks
            ],
        }
    )


def summary_of(report: EpisodeReport) -> Json:
    """The part of a report that any reader of the service may see."""
    return {**report.names, **report.summary, "score": report.score.as_json()}
