"""One grader's worksheet: blank, and filled in."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from leanref.errors import Problem
from leanref.files.fields import Problems, Timestamp
from leanref.files.hashing import sha256
from leanref.files.reading import Document, read_json
from leanref.tracks.prose.frozen import FrozenRun
from leanref.tracks.prose.marks import Human, Mark, Person, altered, at, too_early, wrong_keys

ATTESTED = "independent_initial_grade_attested"


class _MarkedCriterion(Mark):
    criterion: int


class _MarkedTask(BaseModel):
    binding_sha256: str
    response_sha256: str
    criteria: list[_MarkedCriterion]


class _Worksheet(BaseModel):
    schema_version: Literal[1]
    packet_sha256: str
    grader_kind: Human
    grader_id: Person
    adjudicated_at: Timestamp
    independent_initial_grade_attested: bool = False
    items: dict[str, _MarkedTask]


def blank_worksheet(run: FrozenRun) -> dict[str, Any]:
    def item(id: str) -> dict[str, Any]:
        criteria = [
            {"criterion": number, "criterion_text": entry["criterion"], "score": None, "rationale": ""}
            for number, entry in enumerate(run.cores[id]["rubric"], 1)
        ]
        binding = run.cores[id]["binding_sha256"]
        return {"binding_sha256": binding, "response_sha256": sha256(run.responses[id]), "criteria": criteria}

    return {
        "schema_version": 1,
        "packet_sha256": run.packet_sha256,
        "grader_kind": "human",
        "grader_id": "",
        "adjudicated_at": "",
        ATTESTED: False,
        "items": {id: item(id) for id in run.answered},
    }


def _item_problems(sheet: Document, id: str, blank: dict[str, Any]) -> Iterator[Problem]:
    for key in ("binding_sha256", "response_sha256"):
        yield from altered(sheet, ["items", id, key], blank[key], "is not that of the frozen run")
    path = ("items", id, "criteria")
    if not isinstance(criteria := at(sheet, *path), list):
        return
    texts = {entry["criterion"]: entry["criterion_text"] for entry in blank["criteria"]}
    numbers = [at(sheet, *path, index, "criterion") for index in range(len(criteria))]
    if sorted(map(str, numbers)) != sorted(map(str, texts)):
        yield sheet.problem(f"items.{id} needs each of criteria 1 to {len(texts)} exactly once", path)
    for index, number in enumerate(numbers):
        if isinstance(number, int) and number in texts:
            where = (*path, index, "criterion_text")
            yield from altered(sheet, where, texts[number], "differs from the archived rubric")


def read_worksheet(run: FrozenRun, data: bytes, name: str, *, for_panel: bool = False) -> dict[str, Any]:
    """A completed worksheet, or an `InputError` with all that is wrong or left to do."""
    sheet = read_json(data, name)
    blank = blank_worksheet(run)
    problems = Problems(altered(sheet, ["packet_sha256"], run.packet_sha256, "is that of another frozen run"))
    with problems.collect():
        adjudicated_at = sheet.parse(_Worksheet).adjudicated_at
    problems += too_early(sheet, "adjudicated_at", run.metadata["created_at"], "the run's created_at")
    problems += wrong_keys(sheet, ["items"], blank["items"], "has no answer to grade in this run")
    for id, item in blank["items"].items():
        problems += _item_problems(sheet, id, item)
    if for_panel and at(sheet, ATTESTED) is not True:
        cause = "must be true for a panel: each grader attests to having graded alone"
        problems.append(sheet.problem(f"{ATTESTED} {cause}", [ATTESTED]))
    problems.sort(key=lambda problem: problem.line or 0)
    problems.refuse()
    return {**sheet.value, "adjudicated_at": adjudicated_at}


def criteria_of(worksheet: dict[str, Any], id: str) -> list[dict[str, Any]]:
    """A completed worksheet's marks for one answer, in the rubric's order."""
    return sorted(worksheet["items"][id]["criteria"], key=lambda entry: entry["criterion"])
