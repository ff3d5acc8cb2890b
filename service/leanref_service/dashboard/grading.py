"""Who may mark what on a frozen run, and how marks become the sheets that `prose score` takes.

Marks stay in their owner's draft until the run is graded. Only then do they become objects and a
job, which any token with the `grade` scope can read.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from leanref.errors import Conflict, InputError
from leanref.files.fields import identity
from leanref.files.hashing import pretty
from leanref.prose.frozen import FrozenRun
from leanref.prose.panel import Panel, dispute_sheet, read_resolution
from leanref.prose.worksheet import ATTESTED, blank_worksheet, read_worksheet
from leanref.store import Store
from leanref.store.tokens import LOCAL

MAX_REASON = 10_000

Role = Literal["grader", "resolver"]
Sheet = dict[str, Any]


class Mark(BaseModel):
    score: Literal[0, 1] | None = None
    rationale: str = ""

    @property
    def complete(self) -> bool:
        return self.score is not None and bool(self.rationale.strip())


class Draft(BaseModel):
    """One token's work on one run, as it is stored."""

    schema_version: Literal[1] = 1
    # By role, core and criterion. Someone who was too late as a grader can still resolve.
    marks: dict[Role, dict[str, dict[int, Mark]]] = {}
    # The attested worksheet or resolution, and how many were finished before it.
    sheet: Sheet | None = None
    place: int = 0
    # Whether this sheet is the last that the run's score needs, and the job that scores it.
    closes: bool = False
    score_job: str | None = None

    @property
    def begun(self) -> bool:
        return bool(self.marks or self.sheet)

    @property
    def resolved(self) -> bool:
        return self.sheet is not None and self.place == 2


@dataclass(frozen=True)
class Standing:
    """How far the grading of a run is, for one token."""

    mine: Draft
    # In the order of a panel: first grader, second grader, resolver.
    finished: list[Draft]
    # Other tokens, not revoked, that have an unfinished draft.
    rivals: int

    @classmethod
    def of(cls, stored: Mapping[str, Any], owner: str, gone: Collection[str] = ()) -> "Standing":
        drafts = {who: Draft.model_validate(value) for who, value in stored.items()}
        return cls(
            drafts.get(owner, Draft()),
            sorted((draft for draft in drafts.values() if draft.sheet), key=lambda draft: draft.place),
            sum(who != owner and who not in gone and d.begun and not d.sheet for who, d in drafts.items()),
        )

    @property
    def sheets(self) -> list[Sheet]:
        return [draft.sheet for draft in self.finished if draft.sheet]

    @property
    def worksheets(self) -> list[Sheet]:
        return self.sheets[:2]

    @property
    def closed(self) -> bool:
        return any(draft.closes for draft in self.finished)

    @property
    def score_job(self) -> str | None:
        return next((draft.score_job for draft in self.finished if draft.score_job), None)

    @property
    def stage(self) -> str:
        open_stages = ("needs a grader", "has one grade", "needs a resolver")
        return "graded" if self.closed else open_stages[len(self.finished)]

    @property
    def role(self) -> Role | None:
        """What is left for this token to do."""
        if self.closed or self.mine.sheet:
            return None
        return "grader" if len(self.finished) < 2 else "resolver"

    def require(self, role: str) -> Role:
        """A page that was opened for one role must not write into another."""
        if self.role is None or self.role != role:
            why = "you have finished" if self.mine.sheet else "others have finished grading"
            raise Conflict(f"these marks can no longer change: {why} this run")
        return self.role


@dataclass(frozen=True)
class Criterion:
    number: int
    text: str
    mark: Mark
    # The two graders' marks, for a resolver only.
    initial: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class Task:
    id: str
    # Its position among the run's answered cores, which unlike an id is safe in any address.
    number: int
    criteria: list[Criterion]

    @property
    def marked(self) -> int:
        return sum(criterion.mark.complete for criterion in self.criteria)

    @property
    def complete(self) -> bool:
        return self.marked == len(self.criteria)


@dataclass(frozen=True)
class Grading:
    """One token's dealings with one frozen run."""

    store: Store
    job_id: str
    run: FrozenRun
    owner: str

    @cached_property
    def _gone(self) -> set[str]:
        """Owners who cannot come back. Once there is a token, nobody is the local user."""
        return {LOCAL, *(token.id for token in self.store.tokens.all() if token.revoked_at is not None)}

    def standing(self) -> Standing:
        return Standing.of(self.store.drafts.of_job(self.job_id), self.owner, self._gone)

    def _change(self, change: Callable[[Standing], None]) -> None:
        """Runs `change` on this token's draft, while no draft of the run can change."""
        gone = self._gone

        def apply(stored: dict[str, Any]) -> Any:
            standing = Standing.of(stored, self.owner, gone)
            change(standing)
            return standing.mine.model_dump(mode="json")

        self.store.drafts.update(self.job_id, self.owner, apply)

    def _panel(self, worksheets: list[Sheet]) -> Panel:
        return Panel(self.run, (worksheets[0], worksheets[1]))

    def tasks(self, standing: Standing, role: Role) -> list[Task]:
        """Every criterion of every response for a grader; for a resolver, only the disputed ones."""
        disputes = {}
        if role == "resolver":
            pairs = self._panel(standing.worksheets).pairs()
            disputes = {(id, a["criterion"]): (a, b) for id, a, b in pairs if a["score"] != b["score"]}
        tasks = []
        for position, id in enumerate(self.run.answered, 1):
            marks = standing.mine.marks.get(role, {}).get(id, {})
            criteria = [
                Criterion(
                    number, entry["criterion"], marks.get(number, Mark()), disputes.get((id, number), ())
                )
                for number, entry in enumerate(self.run.cores[id]["rubric"], 1)
                if role == "grader" or (id, number) in disputes
            ]
            if criteria:
                tasks.append(Task(id, position, criteria))
        return tasks

    def mark(self, role: str, task: Task, fields: Mapping[str, str]) -> None:
        """Takes `score-N` and `reason-N`. What is not given stays as it was."""

        def change(standing: Standing) -> None:
            marks = standing.mine.marks.setdefault(standing.require(role), {}).setdefault(task.id, {})
            for criterion in task.criteria:
                mark = marks.setdefault(criterion.number, Mark())
                if (score := fields.get(f"score-{criterion.number}")) is not None:
                    if score not in ("0", "1"):
                        raise InputError("a score is 0 or 1")
                    mark.score = 1 if score == "1" else 0
                if (reason := fields.get(f"reason-{criterion.number}")) is not None:
                    # A form sends each line break as CRLF.
                    mark.rationale = reason.replace("\r\n", "\n")
                    if len(mark.rationale) > MAX_REASON:
                        raise InputError(f"a reason has at most {MAX_REASON:,} characters")

        self._change(change)

    def sheet(self, standing: Standing) -> Sheet:
        """This token's worksheet or resolution, as far as it is filled in."""
        if standing.mine.sheet:
            return standing.mine.sheet
        role = standing.role or "grader"
        sheet = (
            blank_worksheet(self.run) if role == "grader" else dispute_sheet(self._panel(standing.worksheets))
        )
        for task in self.tasks(standing, role):
            item = sheet["items"][task.id]
            for one in task.criteria:
                entry = item["criteria"][one.number - 1] if role == "grader" else item[str(one.number)]
                entry |= one.mark.model_dump()
        return sheet

    def finish(self, role: str, name: str) -> None:
        def change(standing: Standing) -> None:
            if left := [t.id for t in self.tasks(standing, standing.require(role)) if not t.complete]:
                raise InputError(f"each criterion needs a 0 or 1 and a reason; see {', '.join(left[:10])}")
            if not identity(name):
                raise InputError("give your name")
            if any(identity(name) == identity(sheet["grader_id"]) for sheet in standing.worksheets):
                raise InputError("someone of that name has graded this run; a panel needs different people")
            mine, now = standing.mine, datetime.now(UTC).isoformat(timespec="seconds")
            if role == "grader":
                sheet = {**self.sheet(standing), "grader_id": name, "adjudicated_at": now, ATTESTED: True}
                mine.sheet = read_worksheet(self.run, pretty(sheet), "worksheet", for_panel=True)
                both = [*standing.worksheets, mine.sheet]
                mine.closes = len(both) == 2 and not dispute_sheet(self._panel(both))["items"]
            else:
                sheet = {**self.sheet(standing), "resolver_id": name, "resolved_at": now}
                mine.sheet = read_resolution(self._panel(standing.worksheets), pretty(sheet))
                mine.closes = True
            mine.place, mine.marks = len(standing.finished), {}

        self._change(change)

    def close_alone(self) -> None:
        def change(standing: Standing) -> None:
            if standing.finished != [standing.mine] or standing.mine.sheet is None:
                raise Conflict("only a run's one finished grader can have it scored alone")
            if standing.rivals:
                raise Conflict("a second grader has begun, and the report would show them your marks")
            standing.mine.closes = True

        self._change(change)

    def discard(self) -> None:
        def change(standing: Standing) -> None:
            if standing.mine.sheet:
                raise Conflict("finished marks cannot be discarded")
            standing.mine.marks = {}

        self._change(change)

    def note_score_job(self, score_job: str) -> None:
        """Writes to the closing draft, whoever's it is. A closed run's drafts change in no other way."""
        for owner, value in self.store.drafts.of_job(self.job_id).items():
            if value["closes"]:
                self.store.drafts.put(self.job_id, owner, {**value, "score_job": score_job})
