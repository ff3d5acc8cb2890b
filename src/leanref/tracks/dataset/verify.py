"""Verifies a run on a dataset, by computing its score again from its samples' verdicts."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.spreadsheets import text_of
from leanref.results.evaluation import PROBLEMS, TABLES, Evaluation
from leanref.results.parts import differences, pick, without
from leanref.results.stored import EVALUATION, RESULT
from leanref.results.subject import ResultToVerify
from leanref.scoring.counts import Count, score, score_with_unconfirmed
from leanref.settings import load_settings
from leanref.tracks.dataset.job_score import SAMPLES, dataset_score, item_id, summary_of
from leanref.tracks.dataset.problems import DatasetProblem, problem_sha256
from leanref.tracks.dataset.report import OWN_COLUMNS, GradedRun, Sample
from leanref.tracks.dataset.tables import Row, read_table
from leanref.tracks.dataset.targets import Target

# The fields that reports of release 0.1.0 lack.
_EXPLANATIONS = ("failures", "unknown_names", "unsolved")
_VERDICTS = ("passed", "failed", "limit", "error", "skipped")


def _is_set(value: Any) -> bool:
    """Whether a flag is true or a list has items. CSV and Parquet may store either as text."""
    return value not in (None, False, [], "", "False", "[]")


def _stored_column_name(column: str, row: Mapping[str, Any]) -> str:
    """The stored name of an input column. One that clashed with `OWN_COLUMNS` got the prefix `input_`."""
    is_renamed = column in OWN_COLUMNS
    while is_renamed and f"input_{column}" in row:
        column = f"input_{column}"
    return column


def rows_of(path: Path) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Each row of a table of graded samples, with its values as they were before CSV escaped them."""
    # The limit is tripled because a stored row holds a row of the input, the graded text and the verdict.
    for row in read_table(path, 3 * load_settings().max_request_mb):
        is_csv = path.suffix == ".csv"
        yield (
            row,
            {text_of(name): text_of(value) for name, value in row.values.items()} if is_csv else row.values,
        )


class SampleTable:
    """A table of graded samples, read as the ledger that it was written from."""

    def __init__(
        self,
        path: Path,
        problems: Sequence[DatasetProblem],
        by: Sequence[str] = (),
        is_explained: bool = False,
    ) -> None:
        self._path, self._by, self._is_explained = path, by, is_explained
        self._places = {problem.name: place for place, problem in enumerate(problems)}
        # These are known once the samples have been read to their end.
        self.counts, self.sha256 = [0] * len(problems), ""
        self.columns: set[str] = set()

    def samples(self) -> Iterator[Sample]:
        counts, whole = [0] * len(self._places), hashlib.sha256()
        for row, values in rows_of(self._path):
            self.columns.update(values)
            place = self._places.get(values.get("name", ""))
            if place is None or values.get("verdict") not in _VERDICTS:
                raise row.error(f"names no problem of {EVALUATION}, or has no verdict")
            counts[place] += 1
            if str(values["sample"]) != str(counts[place]):
                raise row.error(f"should be sample {counts[place]} of {values['name']}")
            whole.update(hashlib.sha256(f"{place} {values['completion']}".encode()).digest())
            item = {
                "verdict": values["verdict"],
                "reason": values["reason"] or None,
                "answer_id": values.get("answer_id"),
            }
            # The score depends only on whether the sample has answers, and not on what they are.
            item |= {
                "answers": [{}] * _is_set(values["answers"]),
                "answer_checked": _is_set(values["answer_checked"]),
            }
            if self._is_explained:
                errors = values["errors"] or []
                item |= {
                    "failure": values["failure"],
                    "errors": json.loads(errors) if isinstance(errors, str) else errors,
                }
            columns = {column: values.get(_stored_column_name(column, values)) for column in self._by}
            yield Sample(place, counts[place], values["completion"], columns, item)
        self.counts, self.sha256 = counts, whole.hexdigest()


def table_of(subject: ResultToVerify) -> Path:
    names = [name for name in TABLES if name in subject.hashes]
    if len(names) != 1:
        raise InputError(Problem(f"needs exactly one of {', '.join(TABLES)} beside it", EVALUATION))
    return subject.folder.root / names[0]


def problems_of(subject: ResultToVerify) -> list[DatasetProblem]:
    subject.require(PROBLEMS)
    return [
        DatasetProblem(row["name"], Target(row["target"], row["answer"]), columns=row["columns"])
        for row in subject.document(PROBLEMS).value
    ]


def _check_against_table(
    subject: ResultToVerify, report: Evaluation, problems: Sequence[DatasetProblem]
) -> None:
    path, by, is_explained = table_of(subject), list(report.breakdown), "failures" in report.model_fields_set
    table = SampleTable(path, problems, by, is_explained)
    places = {problem.name: place for place, problem in enumerate(problems)}
    invalid = {places[row.name]: row.message for row in report.invalid_statements}
    run, ks = (
        GradedRun(problems, invalid, table, report.first_success),
        sorted(map(int, report.score.pass_at_k)),
    )
    again = run.report(ks, by, {"policy": {}, "environment": {}}).as_json()
    expected = without(
        again, "first_success", "policy", "environment", *(() if is_explained else _EXPLANATIONS)
    )
    if not is_explained:
        expected["results"] = [without(row, "groups") for row in expected["results"]]
    expected["invalid_statements"] = [pick(row, "name") for row in expected["invalid_statements"]]
    for row in expected.get("unconfirmed_answers", ()):
        del row["answers"], row["message"]
    # CSV and Parquet store a column of lists or mixed types as text, which can group the samples differently.
    # Such a breakdown is left unchecked if it differs.
    for column in [] if path.suffix == ".jsonl" else list(expected["breakdown"]):
        is_of_samples = not any(column in problem.columns for problem in problems)
        if is_of_samples and any(
            differences(report.as_json()["breakdown"][column], expected["breakdown"][column])
        ):
            del expected["breakdown"][column]
    subject.follows(EVALUATION, expected, f"{path.name} and {PROBLEMS}")
    subject.covers_all_but(
        path.name, (f"[].{name}" for name in table.columns - {"name", "sample", "completion"})
    )
    subject.record(f"that {PROBLEMS} and the completions in {path.name} are the ones that were graded")
    subject.record(f"the counts, pass@k and intervals in {EVALUATION}, from the samples' verdicts")


def _check_against_counts(
    subject: ResultToVerify, report: Evaluation, problems: Sequence[DatasetProblem]
) -> None:
    """Checks the score against the per-problem counts, for a run that was published without its samples."""
    counts, ks = list(map(Count.of_row, report.results)), sorted(map(int, report.score.pass_at_k))
    rows = [{"name": problem.name, "sha256": problem_sha256(problem)} for problem in problems]
    expected = {"score": score(counts, ks), **score_with_unconfirmed(counts, ks), "results": rows}
    subject.follows(EVALUATION, expected, f"its counts and {PROBLEMS}")
    subject.record(f"pass@k and its intervals in {EVALUATION}, from the problems' counts")
    subject.gaps.append("the problems' counts, since there is no table of samples")


def check_evaluation(subject: ResultToVerify) -> None:
    if EVALUATION not in subject.files:
        return
    subject.main = EVALUATION
    report, problems = subject.document(EVALUATION).parse(Evaluation), problems_of(subject)
    is_whole = any(name in subject.hashes for name in TABLES)
    (_check_against_table if is_whole else _check_against_counts)(subject, report, problems)
    subject.covers(
        PROBLEMS, [pick(row, "name", "target", "answer") for row in subject.document(PROBLEMS).value]
    )


def check_job(subject: ResultToVerify) -> None:
    """Checks the score of a `grade-dataset` job. The Lean track checks the job's items."""
    result = subject.fields(RESULT)
    if result.get("kind") != "grade-lean" or not ("dataset" in result or "problems" in result["summary"]):
        return
    subject.require(SAMPLES)
    items, names = [], []
    for _, row in rows_of(subject.folder.root / SAMPLES):
        names.append(name := row["name"])
        items += [{"id": item_id(name, number)} for number in range(1, len(row["completions"]) + 1)]
        items += [] if any(map(str.strip, row["completions"])) else [{"id": item_id(name, 0)}]
    subject.follows(RESULT, {"items": sorted(items, key=lambda item: item["id"])}, SAMPLES)
    # A problem's hash also covers its true answer, which the result does not hold.
    found = dataset_score(dict.fromkeys(names, ""), result["items"])
    found["results"] = [without(row, "sha256") for row in found["results"]]
    subject.follows(RESULT, {"dataset": found, "summary": summary_of(found)}, "the items")
    subject.record("the counts, pass@k and intervals of the dataset, from the items' verdicts")
