"""Writes and reads the worksheet on which a person rules on answers that the judge could not decide."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from leanref.tracks.dataset.columns import ColumnRole, text_in
from leanref.tracks.dataset.table_writer import write_table
from leanref.tracks.dataset.tables import read_table

WORKSHEET = "unconfirmed-answers.csv"

_ANSWER_ID = ColumnRole("the answer's id", None, ("answer_id",))
_RULING = ColumnRole("the ruling", None, ("ruling",))
_MAX_ROW_MB = 64
_POLICY_FIELDS = {"accept": "accepted_answers", "reject": "rejected_answers"}


def write_worksheet(path: Path, unconfirmed: Iterable[Mapping[str, Any]]) -> None:
    """Writes a row for each unconfirmed answer of a report, with an empty `ruling` to fill in."""
    rows = (
        {
            "ruling": "",
            "problem": row["name"],
            "answer": "\n".join(f"{answer['name']} := {answer['value']}" for answer in row["answers"]),
            "why": row["message"],
            "answer_id": row["answer_id"],
        }
        for row in unconfirmed
    )
    write_table(path, {column: {str} for column in ("ruling", "problem", "answer", "why", "answer_id")}, rows)


def read_rulings(paths: Iterable[Path]) -> dict[str, list[str]]:
    """Reads worksheets into a policy's `accepted_answers` and `rejected_answers`.

    Empty rulings are skipped.
    """
    rulings: dict[str, str] = {}
    for row in (row for path in paths for row in read_table(path, _MAX_ROW_MB)):
        answer_id = text_in(row, _ANSWER_ID.require(row)).strip().lower()
        if not (ruling := text_in(row, _RULING.require(row)).strip().lower()):
            continue
        if ruling not in _POLICY_FIELDS:
            raise row.error(f"the ruling should be accept or reject, or be left empty, not {ruling[:40]!r}")
        if not re.fullmatch("[0-9a-f]{32}", answer_id):
            raise row.error(f"{answer_id[:40]!r} is not an answer's id, which has 32 hexadecimal digits")
        if rulings.setdefault(answer_id, ruling) != ruling:
            raise row.error(f"an earlier row says to {rulings[answer_id]} this answer")
    found = {
        field: [one for one, said in rulings.items() if said == word]
        for word, field in _POLICY_FIELDS.items()
    }
    return {field: ids for field, ids in found.items() if ids}
