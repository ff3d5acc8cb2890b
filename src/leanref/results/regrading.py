"""Models of the report of `leanref regrade`, and of the note that a regraded run keeps of its origin."""

from typing import Literal

from pydantic import BaseModel

from leanref.results.stored import StoredModel

ORIGIN = "regraded_from"
State = Literal["kept", "re-proved", "lost", "new", "removed"]


class RunOrigin(StoredModel):
    result_sha256: str
    # The version of the catalog that the original run was graded on. None for a dataset.
    version: str | None
    # Task ids, by what became of the task. A task counts as changed unless its meaning is known to be the
    # same.
    changed: list[str]
    new: list[str]
    removed: list[str]
    # The item ids of the answers that were rewritten to fit their task's new text.
    restated: list[str]


class CarriedAnswer(BaseModel):
    task: str
    # None for a new task, which has no answer.
    attempt: int | None
    state: State
    # The answer's verdicts in the original run and in the regraded one.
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
    # The number of answers that met a fault of ours, and so count as neither right nor wrong.
    no_verdict: int
    metrics: dict[str, Figure]


class Regrading(BaseModel):
    before: Side
    after: Side
    summary: dict[State, int]
    answers: list[CarriedAnswer]
    notes: list[str]
