"""Defines `Track`: the one interface through which scoring, verification and pages use every track."""

import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from pydantic import ValidationError

from leanref.results.episodes import Step
from leanref.results.folder import Folder
from leanref.results.regrading import ORIGIN, RunOrigin
from leanref.results.reports import GraphRow, ProseRow
from leanref.results.stored import Json
from leanref.results.subject import ResultToVerify
from leanref.scoring.standing import Metric, Standing

# The content of a result's main file, as `--json` shows it. For a Lean job, that includes its execution.
Fields = Mapping[str, Any]
Files = Mapping[str, bytes]

_PROFILES = ("retrieval_profile", "prompt_profile", "attempt_policy")


@dataclass(frozen=True)
class ShownAnswer:
    """One answer, as a page shows it."""

    # The outcome, in a word or two.
    verdict: str
    tone: Literal["good", "warn", "bad", "passed", "failed", "limit", "error", "unanswered"]
    text: str = ""
    reason: str | None = None
    # Lean's first errors, or the marks.
    notes: Sequence[str] = ()
    # The steps that led to the answer, if it comes from an episode.
    steps: Sequence[Step] = ()


@dataclass(frozen=True)
class TaskAnswers:
    """What a run answered to one task."""

    given: Sequence[ShownAnswer]
    task: str | None = None
    expected: str | None = None


@dataclass(frozen=True)
class Overview:
    """What a run's page shows besides its standing."""

    # The number of answers with each kind of failure: by task, and in all.
    failures: Mapping[str, Counter[str]] = field(default_factory=dict)
    totals: Counter[str] = field(default_factory=Counter)
    # The share of episodes that passed after at most 0, 1, 2… checks.
    solved_by_checks: Sequence[float] = ()
    regraded_from: RunOrigin | None = None

    @classmethod
    def of(cls, kinds: Iterable[tuple[str, str | None]], **more: Any) -> Self:
        """Counts failures from a (task, kind of failure) pair for each answer. A kind of None is skipped."""
        failures = defaultdict[str, Counter[str]](Counter)
        for task, kind in kinds:
            if kind:
                failures[task][kind] += 1
        return cls(dict(failures), sum(failures.values(), Counter[str]()), **more)


class Track(ABC):
    """One way of asking and grading.

    To add a track, make a folder in `tracks` whose `track.py` defines `TRACK`. registry.py then finds it.
    """

    # The name of the main file in a folder of this track's results.
    main_file: ClassVar[str]

    @abstractmethod
    def recognises(self, result: Fields) -> bool:
        """Whether a result belongs to this track, going by its own fields, such as `kind` or `track`."""

    @abstractmethod
    def standing(self, name: str, result: Fields) -> Standing:
        """The run's standing. Raises `InputError` if the result is not a run that could be ranked."""

    @abstractmethod
    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        """What the run answered to `task`.

        `files` are the result's, and those of any frozen run it scores.
        """

    def overview(self, result: Fields, files: Files) -> Overview:
        return Overview()

    def solutions(self, result: Fields, folder: Folder, tasks: Collection[str]) -> dict[str, str]:
        """By task, the first Lean proof that passed."""
        given = (
            (task, one) for task in tasks for one in self.answers(result, folder.files, task).given[::-1]
        )
        return {task: one.text for task, one in given if one.tone == "passed"}

    @abstractmethod
    def verify(self, subject: ResultToVerify) -> None:
        """Recomputes what it can of this track's files in `subject`, and does nothing if there are none."""


def run_policy(metadata: Fields, rules_version: int | None = None) -> Json:
    """What a run's metadata and its scorer say of the conditions under which it was made."""
    return {name: metadata.get(name) for name in _PROFILES} | {"scorer_rules_version": rules_version}


def origin_in(fields: Fields) -> RunOrigin | None:
    """The origin of a regraded run, or None.

    A sender may use the same key for anything, so it is validated.
    """
    try:
        return RunOrigin.model_validate(fields.get(ORIGIN))
    except ValidationError:
        return None


def by_points(rows: Sequence[GraphRow] | Sequence[ProseRow]) -> dict[str, Metric]:
    solved = {row.id for row in rows if row.points == row.max_points}
    return {"points": Metric({row.id: [(row.points, row.max_points)] for row in rows}, solved)}


def row_of(rows: Iterable[Fields], task: str, key: str = "id") -> Fields:
    return next((row for row in rows if row[key] == task), {})


def as_text(answer: Any) -> str:
    return json.dumps(answer, indent=2, ensure_ascii=False)
