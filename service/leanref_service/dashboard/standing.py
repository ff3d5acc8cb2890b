"""Graders' drafts as they are stored, and how far the grading of a run has come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from leanref.errors import Conflict

Role = Literal["grader", "resolver"]
Sheet = dict[str, Any]


class DraftMark(BaseModel):
    score: Literal[0, 1] | None = None
    rationale: str = ""

    @property
    def blank(self) -> bool:
        return self.score is None and not self.rationale.strip()

    @property
    def complete(self) -> bool:
        return self.score is not None and bool(self.rationale.strip())


class Draft(BaseModel):
    """One grader's work on one run, as it is stored."""

    schema_version: Literal[1] = 1
    # The marks by role, core and criterion. Someone who was too late as a grader can still be the resolver.
    marks: dict[Role, dict[str, dict[int, DraftMark]]] = {}
    # How often each core's marks have been saved. A page sends the revision it shows, so a stale one is
    # caught.
    revisions: dict[str, int] = {}
    # The attested worksheet or resolution, and how many were finished before it.
    sheet: Sheet | None = None
    place: int = 0
    # The fingerprint of the marks that its owner was shown when they attested.
    attested: str | None = None
    # Whether this sheet is the last that the run's score needs, and the job that scores it.
    closes: bool = False
    score_job: str | None = None

    def has_marks(self, role: Role) -> bool:
        return any(not mark.blank for core in self.marks.get(role, {}).values() for mark in core.values())

    @property
    def has_work(self) -> bool:
        return self.sheet is not None or any(map(self.has_marks, self.marks))

    def revise(self, core: str) -> None:
        self.revisions[core] = self.revisions.get(core, 0) + 1

    @property
    def resolved(self) -> bool:
        return self.sheet is not None and self.place == 2


@dataclass(frozen=True)
class GradingProgress:
    """How far the grading of a run is, for one token."""

    mine: Draft
    # In the order of a panel: first grader, second grader, resolver.
    finished: list[Draft]
    # The other owners who have begun as graders, have not finished, and can still sign in.
    rivals: list[str]
    # All other owners who have any work on the run.
    others: list[str]

    @classmethod
    def of(cls, stored: Mapping[str, Any], owner: str, gone: Collection[str] = ()) -> "GradingProgress":
        drafts = {who: Draft.model_validate(value) for who, value in stored.items()}
        return cls(
            drafts.get(owner, Draft()),
            sorted((draft for draft in drafts.values() if draft.sheet), key=lambda draft: draft.place),
            [who for who, d in drafts.items() if who != owner and who not in gone and d.has_marks("grader")],
            [who for who, draft in drafts.items() if who != owner and draft.has_work],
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
        """The role in which this token can still work on the run, if any."""
        if self.closed or self.mine.sheet:
            return None
        return "grader" if len(self.finished) < 2 else "resolver"

    @property
    def overtaken(self) -> list[Role]:
        """The roles in which this token has marks that count for nothing, as others finished first."""
        return [role for role in self.mine.marks if role != self.role and self.mine.has_marks(role)]

    def require(self, role: str) -> Role:
        """Raises unless this is the token's role, so that a page opened for one role cannot write into
        another.
        """
        if self.role is None or self.role != role:
            why = "you have finished this run" if self.mine.sheet else "others finished this run before you"
            raise Conflict(f"these marks can no longer change: {why}")
        return self.role
