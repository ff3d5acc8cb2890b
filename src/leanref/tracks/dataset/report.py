"""Builds an evaluation's report from its graded samples, and writes the evaluation's folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from leanref.files.hashing import file_sha256, pretty
from leanref.files.sealing import MANIFEST, SIGNATURE
from leanref.files.writing import new_folder
from leanref.lean.verdict import UNCONFIRMED
from leanref.results.evaluation import PROBLEMS, Evaluation
from leanref.results.stored import EVALUATION
from leanref.scoring.counts import Count, score, score_with_unconfirmed
from leanref.tracks.dataset.columns import labels_of
from leanref.tracks.dataset.failures import unknown_names
from leanref.tracks.dataset.problems import DatasetProblem, problem_sha256
from leanref.tracks.dataset.rulings import WORKSHEET, write_worksheet
from leanref.tracks.dataset.table_writer import Types, write_table

PAGE = "report.html"
_UNKNOWN_NAMES_LISTED = 20
OWN_COLUMNS: dict[str, set[type]] = {
    "name": {str},
    "sample": {int},
    "verdict": {str},
    "reason": {str},
    "failure": {str},
    "message": {str},
    "errors": {list},
    "stopped_early": {bool},
    "axioms": {list},
    "answers": {list},
    "answer_checked": {bool},
    "answer_id": {str},
    "seconds": {float},
    "completion": {str},
    "text": {str},
}


@dataclass(frozen=True)
class Sample:
    problem: int
    # The sample's position among those of its problem, counted from 1 in the order of the file.
    number: int
    completion: str
    columns: dict[str, Any]
    # None if it has not been graded.
    item: dict[str, Any] | None


def _grouping(problem: DatasetProblem, by: Iterable[str]) -> dict[str, list[str]]:
    """The groups that a problem is in, for each of those columns that it has."""
    return {column: labels_of(problem.columns[column]) for column in by if column in problem.columns}


class Graded(Protocol):
    """Samples with their verdicts: a ledger, or the table that was written from one."""

    counts: list[int]

    @property
    def sha256(self) -> str: ...

    def samples(self) -> Iterator[Sample]: ...


@dataclass(frozen=True)
class GradedRun:
    problems: Sequence[DatasetProblem]
    # Why each invalid statement does not compile, by its problem's index.
    invalid: Mapping[int, str]
    ledger: Graded
    first_success: bool

    def _graded(self) -> Iterator[tuple[Sample, dict[str, Any]]]:
        """Each sample with its item, or with why it does not count as graded."""
        solved: set[int] = set()
        for sample in self.ledger.samples():
            item = sample.item
            if sample.problem in self.invalid:
                item = {"verdict": "skipped", "reason": "invalid-target"}
            # A sample after the first success is skipped even if it was graded, so that timing changes
            # nothing.
            elif sample.problem in solved:
                item = {"verdict": "skipped", "reason": "already-solved"}
            assert item, "every other sample has been graded"
            if self.first_success and item["verdict"] == "passed":
                solved.add(sample.problem)
            yield sample, item

    def _scores(self, counts: Mapping[int, Count], ks: Sequence[int]) -> dict[str, Any]:
        everything = score(counts.values(), ks)
        compiling = [count for place, count in counts.items() if place not in self.invalid]
        if len(compiling) == len(counts):
            return {"score": everything, "score_of_compiling": everything}
        return {"score": everything, "score_of_compiling": score(compiling, ks) if compiling else None}

    def report(self, ks: Sequence[int], by: Sequence[str], conditions: Mapping[str, Any]) -> Evaluation:
        """Builds the report.

        Scores are broken down by each column in `by`, of the problems or the samples.
        """
        counts = {place: Count() for place in range(len(self.problems))}
        # By column, then by its value: the counts of the problems in that group.
        groups = {column: defaultdict[str, dict[int, Count]](dict) for column in by}
        of_problems = {column for column in by if any(column in one.columns for one in self.problems)}
        for place, problem in enumerate(self.problems):
            for column in of_problems:
                for label in labels_of(problem.columns.get(column)):
                    groups[column][label][place] = counts[place]
        reasons, unchecked = defaultdict[str, Counter[str]](Counter), 0
        unconfirmed: dict[str, dict[str, Any]] = {}
        failures, unknown = Counter[str](), Counter[str]()
        for sample, item in self._graded():
            if item["reason"] == UNCONFIRMED:
                row = {
                    "name": self.problems[sample.problem].name,
                    "answer_id": item["answer_id"],
                    "samples": 0,
                }
                said = {"answers": item["answers"], "message": item.get("message")}
                unconfirmed.setdefault(item["answer_id"], row | said)["samples"] += 1
            counts[sample.problem].add(item)
            failures.update(filter(None, [item.get("failure")]))
            unknown.update(sorted(unknown_names(item.get("errors") or ())))
            reasons[item["verdict"]][item["reason"] or "proof"] += 1
            unchecked += (
                item["verdict"] == "passed" and bool(item.get("answers")) and not item.get("answer_checked")
            )
            for column in groups.keys() - of_problems:
                for label in labels_of(sample.columns.get(column)):
                    groups[column][label].setdefault(sample.problem, Count()).add(item)
        disproofs = (
            [count.with_disproofs() for count in counts.values()] if reasons["passed"]["disproof"] else []
        )
        fields = {
            "schema_version": 1,
            "kind": "evaluation",
            **conditions,
            "first_success": self.first_success,
            "samples_sha256": self.ledger.sha256,
            "summary": {
                "problems": len(counts),
                "invalid_statements": len(self.invalid),
                "problems_without_samples": self.ledger.counts.count(0),
                "samples": sum(self.ledger.counts),
                **{name: reasons[name].total() for name in ("passed", "failed", "limit", "error", "skipped")},
                "passed_with_unchecked_answers": unchecked,
            },
            **self._scores(counts, ks),
            "score_with_disproofs": score(disproofs, ks) if disproofs else None,
            **score_with_unconfirmed(counts.values(), ks),
            **({"unconfirmed_answers": list(unconfirmed.values())} if unconfirmed else {}),
            "breakdown": {
                column: {label: self._scores(found[label], ks) for label in sorted(found)}
                for column, found in groups.items()
            },
            "reasons": {verdict: dict(found) for verdict, found in reasons.items() if found},
            "failures": failures,
            "unknown_names": dict(unknown.most_common(_UNKNOWN_NAMES_LISTED)),
            "unsolved": [one.name for place, one in enumerate(self.problems) if not counts[place].passed],
            "invalid_statements": [
                {"name": self.problems[place].name, "message": cause} for place, cause in self.invalid.items()
            ],
            "results": [
                {"name": problem.name, "sha256": problem_sha256(problem), **counts[place].row()}
                | ({"groups": grouping} if (grouping := _grouping(problem, by)) else {})
                for place, problem in enumerate(self.problems)
            ],
        }
        return Evaluation.model_validate(fields)

    def _write_samples(self, path: Path, column_types: Types) -> None:
        names = {column: column for column in column_types}
        for column in names.keys() & OWN_COLUMNS:
            while names[column] in OWN_COLUMNS or names[column] in column_types:
                names[column] = f"input_{names[column]}"
        rows = (
            {column: item.get(column) for column in OWN_COLUMNS}
            | {"name": self.problems[sample.problem].name, "sample": sample.number}
            | {"completion": sample.completion}
            | {names[column]: value for column, value in sample.columns.items()}
            for sample, item in self._graded()
        )
        carried = {names[column]: types for column, types in column_types.items()}
        write_table(path, OWN_COLUMNS | carried, rows)

    def write(
        self,
        folder: Path,
        report: Evaluation,
        page: bytes,
        table_format: str,
        column_types: Types,
        sign: Callable[[Mapping[str, str]], bytes] | None = None,
    ) -> None:
        """Writes the sealed folder, whole or not at all. `sign` is given the hashes of its files."""
        problems = (
            {
                "name": one.name,
                "target": one.target.text,
                "answer": one.target.answered,
                "columns": _grouping(one, report.breakdown),
            }
            for one in self.problems
        )
        with new_folder(folder) as partial:
            (partial / EVALUATION).write_bytes(report.as_bytes())
            (partial / PAGE).write_bytes(page)
            write_table(partial / PROBLEMS, {}, problems)
            self._write_samples(partial / f"samples.{table_format}", column_types)
            if report.unconfirmed_answers:
                write_worksheet(partial / WORKSHEET, (row.as_json() for row in report.unconfirmed_answers))
            hashes = {path.name: file_sha256(path) for path in partial.iterdir()}
            (partial / MANIFEST).write_bytes(pretty({"files": hashes}))
            if sign:
                (partial / SIGNATURE).write_bytes(sign(hashes))
