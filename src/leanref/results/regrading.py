"""What a regraded run says of its origin, and what `leanref regrade` reports."""

from typing import Literal

from pydantic import BaseModel

from leanref.results.stored import StoredModel

ORIGIN = "regraded_from"
State = Literal["kept", "re-proved", "lost", "new", "removed"]


class RunOrigin(StoredModel):
    result_sha256: str
    # Of the catalog that it was graded on. A dataset has none.
    version: str | None
    # Tasks, by what became of them. One whose meaning is not known to be the same has changed.
    changed: list[str]
    new: list[str]
    removed: list[str]
    # The answers that were rewritten for their task's new text, by their items' ids.
    restated: list[str]


class CarriedAnswer(BaseModel):
    task: str
    # None for a new task, which has no answer.
    attempt: int | None
    state: State
    # Its verdicts.
    before: str | None
    after: str | None


class Figure(BaseModel):
    score: float
    interval: list[float] | None


class Side(BaseModel):
    result_sha256: str
    version: str | None
    tasks: int
    solved: int
    # Answers that met a fault, and so count neither way.
    no_verdict: int
    metrics: dict[str, Figure]


class Regrading(BaseModel):
    before: Side
    after: Side
    summary: dict[State, int]
    answers: list[CarriedAnswer]
    notes: list[str]
