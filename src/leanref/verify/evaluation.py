"""The folder that `leanref eval` writes: its report is made again from its table of samples."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.spreadsheets import text_of
from leanref.settings import load_settings
from leanref.tracks.dataset.problems import DatasetProblem
from leanref.tracks.dataset.tables import read_table
from leanref.tracks.dataset.targets import Target
from leanref.verify.parts import differences, pick, without
from leanref.verify.subject import Subject
from leanref.workflows.evaluation.ledger import Sample
from leanref.workflows.evaluation.report import OWN_COLUMNS, PROBLEMS, REPORT, Evaluation

_TABLES = ("samples.jsonl", "samples.csv", "samples.parquet")
_VERDICTS = ("passed", "failed", "limit", "error", "skipped")


def _is_set(value: Any) -> bool:
    """Of a flag or a list, which CSV and Parquet may hold as text."""
    return value not in (None, False, [], "", "False", "[]")


def _carried_name(column: str, row: Mapping[str, Any]) -> str:
    """A column of the input that was named like one of the table's own was given a prefix."""
    is_renamed = column in OWN_COLUMNS
    while is_renamed and f"input_{column}" in row:
        column = f"input_{column}"
    return column


class SampleTable:
    """A table of graded samples, read as the ledger that it was written from."""

    def __init__(self, path: Path, problems: Sequence[DatasetProblem], by: Sequence[str] = ()) -> None:
        self._path, self._by = path, by
        self._places = {problem.name: place for place, problem in enumerate(problems)}
        # These are known once the samples have been read to their end.
        self.counts, self.sha256 = [0] * len(problems), ""
        self.columns: set[str] = set()

    def samples(self) -> Iterator[Sample]:
        counts, whole = [0] * len(self._places), hashlib.sha256()
        # A stored row holds a row of the input, and its verdict too.
        for row in read_table(self._path, 2 * load_settings().max_request_mb):
            values = row.values
            if self._path.suffix == ".csv":
                values = {text_of(column): text_of(value) for column, value in values.items()}
            self.columns.update(values)
            place = self._places.get(values.get("name", ""))
            if place is None or values.get("verdict") not in _VERDICTS:
                raise row.error(f"names no problem of {REPORT}, or has no verdict")
            counts[place] += 1
            if str(values["sample"]) != str(counts[place]):
                raise row.error(f"should be sample {counts[place]} of {values['name']}")
            whole.update(hashlib.sha256(f"{place} {values['completion']}".encode()).digest())
            item = {
                "verdict": values["verdict"],
                "reason": values["reason"] or None,
                "answer_id": values.get("answer_id"),
            }
            item |= {flag: _is_set(values[flag]) for flag in ("answers", "answer_checked")}
            columns = {column: values.get(_carried_name(column, values)) for column in self._by}
            yield Sample(place, counts[place], values["completion"], columns, item)
        self.counts, self.sha256 = counts, whole.hexdigest()


def table_of(subject: Subject) -> Path:
    names = [name for name in _TABLES if name in subject.hashes]
    if len(names) != 1:
        raise InputError(Problem(f"needs exactly one of {', '.join(_TABLES)} beside it", REPORT))
    return subject.folder.root / names[0]


def problems_of(subject: Subject) -> list[DatasetProblem]:
    subject.require(PROBLEMS)
    return [
        DatasetProblem(row["name"], Target(row["target"], row["answer"]), columns=row["columns"])
        for row in subject.document(PROBLEMS).value
    ]


def _made_again(
    report: Mapping[str, Any], problems: Sequence[DatasetProblem], table: SampleTable
) -> dict[str, Any]:
    places = {problem.name: place for place, problem in enumerate(problems)}
    invalid = {places[row["name"]]: row["message"] for row in report["invalid_statements"]}
    by, ks = list(report["breakdown"]), sorted(map(int, report["score"]["pass_at_k"]))
    evaluation = Evaluation(problems, invalid, table, report["first_success"])
    again: dict[str, Any] = json.loads(json.dumps(evaluation.report(ks, by, {})))
    return again


def check_evaluation(subject: Subject) -> None:
    if REPORT not in subject.files:
        return
    subject.main, report = REPORT, subject.fields(REPORT)
    path, problems = table_of(subject), problems_of(subject)
    table = SampleTable(path, problems, list(report["breakdown"]))
    expected = without(_made_again(report, problems, table), "first_success")
    expected["invalid_statements"] = [pick(row, "name") for row in expected["invalid_statements"]]
    for row in expected.get("unconfirmed_answers", ()):
        del row["answers"], row["message"]
    # CSV and Parquet hold a column of lists or of mixed types as text, which may group otherwise.
    for column in [] if path.suffix == ".jsonl" else list(expected["breakdown"]):
        is_of_samples = not any(column in problem.columns for problem in problems)
        if is_of_samples and any(differences(report["breakdown"][column], expected["breakdown"][column])):
            del expected["breakdown"][column]
    subject.follows(REPORT, expected, f"{path.name} and {PROBLEMS}")
    subject.covers(
        PROBLEMS, [pick(row, "name", "target", "answer") for row in subject.document(PROBLEMS).value]
    )
    subject.covers_all_but(
        path.name, (f"[].{name}" for name in table.columns - {"name", "sample", "completion"})
    )
    subject.record(f"that {PROBLEMS} and the completions in {path.name} are the ones that were graded")
    subject.record(f"the counts, pass@k and intervals in {REPORT}, from the samples' verdicts")
