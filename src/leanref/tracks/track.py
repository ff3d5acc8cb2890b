"""All that scores, comparison, verification and pages know of a track."""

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

# A result's main file as `--json` shows it, so a Lean job's comes with its execution.
Fields = Mapping[str, Any]
Files = Mapping[str, bytes]

_PROFILES = ("retrieval_profile", "prompt_profile", "attempt_policy")


@dataclass(frozen=True)
class ShownAnswer:
    # In a word or two.
    verdict: str
    tone: Literal["good", "warn", "bad", "passed", "failed", "limit", "error", "unanswered"]
    text: str = ""
    reason: str | None = None
    # Lean's first errors, or the marks.
    notes: Sequence[str] = ()
    # Of an episode.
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
        """From each answer's task and kind of failure, if it has one."""
        failures = defaultdict[str, Counter[str]](Counter)
        for task, kind in kinds:
            if kind:
                failures[task][kind] += 1
        return cls(dict(failures), sum(failures.values(), Counter[str]()), **more)


class Track(ABC):
    """A folder of `tracks` defines one as `TRACK` in its `track.py`, and is then found."""

    # The main file of its results, where those are folders.
    main_file: ClassVar[str]

    @abstractmethod
    def recognises(self, result: Fields) -> bool:
        """By what the result says that it is."""

    @abstractmethod
    def standing(self, name: str, result: Fields) -> Standing:
        """Raises `InputError` if the result is no run that could be ranked."""

    @abstractmethod
    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        """`files` are those of the result, and of any frozen run that it scores."""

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
        """Works out again what it can of its own files among the subject's, if there are any."""


def run_policy(metadata: Fields, rules_version: int | None = None) -> Json:
    """What a run's metadata and its scorer say of the conditions under which it was made."""
    return {name: metadata.get(name) for name in _PROFILES} | {"scorer_rules_version": rules_version}


def origin_in(fields: Fields) -> RunOrigin | None:
    """A run's metadata is its sender's, who may use the same key for anything."""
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
