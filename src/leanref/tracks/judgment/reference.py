"""Reads `reference.json`, which holds a judgment export's gold and all else that grading needs."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from leanref.errors import InputError
from leanref.files.fields import Problems
from leanref.files.hashing import json_line, sha256
from leanref.files.reading import read_json
from leanref.files.tree import Sha256
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.outcome import Rule
from leanref.tracks.judgment.prompt import Family, Tier
from leanref.tracks.judgment.record import About, Actor

REFERENCE = "reference.json"


class Gold(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    family: Family
    tier: Tier
    # The capture's path in the vault, which no task shows.
    capture: str
    prompt_sha256: Sha256
    answer: dict[str, str] | str
    # The record's id for each id that the task shows.
    candidate_ids: dict[str, str]
    # The names of the notes promoted from this capture. No note or link in the task may have one of them.
    promoted_notes: list[str]
    rule: Rule | None
    binding_sha256: str = ""

    def binding(self) -> str:
        return sha256(json_line(self.model_dump(exclude={"binding_sha256"})))

    def is_sound(self) -> bool:
        if self.family == "agree":
            return isinstance(self.answer, dict) and {*self.answer.values()} == {*scorer.CHOICES["agree"]}
        return self.answer in scorer.CHOICES["outcome"]


class JudgmentReference(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schema_version: Literal[1]
    track: Literal["judgment"]
    record: About
    seed: int
    counts: dict[str, Any]
    support_labelled_by: list[Actor]
    tasks: list[Gold] = Field(min_length=1)


def read_reference(data: bytes, name: str) -> JudgmentReference:
    document = read_json(data, name)
    if not isinstance(document.value, dict) or document.value.get("track") != "judgment":
        raise InputError(document.problem(f"is not the {REFERENCE} of a judgment export"))
    reference = document.parse(JudgmentReference)
    problems = Problems()
    seen: set[object] = set()
    for index, task in enumerate(reference.tasks):
        keys = {task.id, (task.capture, task.family, task.tier)}
        if task.binding_sha256 != task.binding() or not task.is_sound() or keys & seen:
            message = f"{task.id} was changed after the export was made; export the record again"
            problems.append(document.problem(message, ("tasks", index)))
        seen |= keys
    problems.refuse()
    return reference
