"""Two graders, their disputes, and the third person who resolves them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from leanref.errors import InputError, Problem
from leanref.files.fields import Problems, Timestamp, identity
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import read_json
from leanref.tracks.prose.frozen import FrozenRun
from leanref.tracks.prose.marks import Human, Mark, Person, altered, at, too_early, wrong_keys
from leanref.tracks.prose.worksheet import criteria_of, read_worksheet

FIRST, SECOND, RESOLUTION = "adjudication", "second_adjudication", "resolution"


class _Dispute(Mark):
    initial_scores: list[int]


class _Resolution(BaseModel):
    schema_version: Literal[1]
    packet_sha256: str
    initial_adjudication_sha256: list[str]
    resolver_kind: Human
    resolver_id: Person
    resolved_at: Timestamp
    items: dict[str, dict[str, _Dispute]]


@dataclass(frozen=True)
class Panel:
    run: FrozenRun
    worksheets: tuple[dict[str, Any], dict[str, Any]]

    @property
    def hashes(self) -> list[str]:
        return [sha256(pretty(worksheet)) for worksheet in self.worksheets]

    def pairs(self) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
        """For each criterion of each answer: the core's id and the two graders' marks."""
        for id in self.run.answered:
            for first, second in zip(*(criteria_of(sheet, id) for sheet in self.worksheets), strict=True):
                yield id, first, second


def read_panel(run: FrozenRun, first: bytes, second: bytes) -> Panel:
    problems, sheets = Problems(), []
    for data, name in ((first, FIRST), (second, SECOND)):
        with problems.collect():
            sheets.append(read_worksheet(run, data, name, for_panel=True))
    problems.refuse()
    if identity(sheets[0]["grader_id"]) == identity(sheets[1]["grader_id"]):
        cause = "grader_id names the same person as the first worksheet; a panel needs two different graders"
        raise InputError(read_json(second, SECOND).problem(cause, ["grader_id"]))
    return Panel(run, (sheets[0], sheets[1]))


def dispute_sheet(panel: Panel) -> dict[str, Any]:
    items: dict[str, dict[str, Any]] = {}
    for id, first, second in panel.pairs():
        if first["score"] != second["score"]:
            items.setdefault(id, {})[str(first["criterion"])] = {
                "criterion_text": first["criterion_text"],
                "initial_scores": [first["score"], second["score"]],
                "score": None,
                "rationale": "",
            }
    return {
        "schema_version": 1,
        "name": f"{panel.run.packet['name'].removesuffix(' run')} panel resolution",
        "packet_sha256": panel.run.packet_sha256,
        "initial_adjudication_sha256": panel.hashes,
        "resolver_kind": "human",
        "resolver_id": "",
        "resolved_at": "",
        "items": items,
    }


def read_resolution(panel: Panel, data: bytes | None) -> dict[str, Any] | None:
    """The completed dispute sheet, which is needed exactly when the graders disagree."""
    blank = dispute_sheet(panel)
    count = sum(map(len, blank["items"].values()))
    if data is None:
        if count:
            cure = "have a third person fill in the sheet from `leanref prose panel-template`"
            raise InputError(f"a resolution is required, since the graders dispute {count} criteria; {cure}")
        return None
    if not count:
        raise InputError(Problem("is not wanted: the graders agree on every criterion", RESOLUTION))
    sheet = read_json(data, RESOLUTION)
    problems = Problems(
        altered(sheet, ["packet_sha256"], blank["packet_sha256"], "is that of another frozen run")
    )
    with problems.collect():
        resolved_at = sheet.parse(_Resolution).resolved_at
    key = "initial_adjudication_sha256"
    problems += altered(sheet, [key], blank[key], "does not name these two worksheets, in this order")
    for worksheet in panel.worksheets:
        if identity(str(at(sheet, "resolver_id"))) == identity(worksheet["grader_id"]):
            cause = "resolver_id names one of the graders; a third person resolves disputes"
            problems.append(sheet.problem(cause, ["resolver_id"]))
        problems += too_early(sheet, "resolved_at", worksheet["adjudicated_at"], "a grader's adjudicated_at")
    problems += wrong_keys(sheet, ["items"], blank["items"], "is not disputed")
    for id, disputes in blank["items"].items():
        problems += wrong_keys(sheet, ["items", id], disputes, "is not disputed")
        for number, dispute in disputes.items():
            for key in ("criterion_text", "initial_scores"):
                problems += altered(
                    sheet, ["items", id, number, key], dispute[key], "differs from the worksheets"
                )
    problems.refuse()
    return {**sheet.value, "resolved_at": resolved_at}
