"""The `Track` for samples on a dataset: the folder of `leanref eval`, or a `grade-dataset` job's result."""

import json
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from leanref.errors import InputError, Problem
from leanref.results.evaluation import PROBLEMS, TABLES, Conditions, Evaluation, ScoredSamples
from leanref.results.folder import Folder
from leanref.results.lean import LeanResult
from leanref.results.stored import EVALUATION
from leanref.results.subject import ResultToVerify
from leanref.scoring.counts import Count
from leanref.scoring.standing import Standing
from leanref.tracks.dataset.failures import failure_of
from leanref.tracks.dataset.job_score import SAMPLES, item_id
from leanref.tracks.dataset.verify import check_evaluation, check_job, rows_of
from leanref.tracks.lean.track import as_answer
from leanref.tracks.track import Fields, Files, Overview, ShownAnswer, TaskAnswers, Track, origin_in, row_of


def _read(result: Fields) -> tuple[ScoredSamples, Conditions]:
    if result["kind"] == "evaluation":
        evaluation = Evaluation.model_validate(result)
        return evaluation, Conditions(policy=evaluation.policy, environment=evaluation.environment)
    # A job may have 100,000 items, but they share one environment, so only one of them is parsed.
    one = next(([item] for item in result["items"] if "lean_options" in item), [])
    job = LeanResult.model_validate({**result, "items": one})
    return ScoredSamples.model_validate(job.dataset), job.conditions(result["execution"])


def _graded_rows(files: Files) -> Iterator[Fields]:
    """Yields the samples that were graded. It yields nothing if the run was published without its samples."""
    with tempfile.TemporaryDirectory(prefix="leanref-") as folder:
        for name in (name for name in TABLES if name in files):
            (path := Path(folder, name)).write_bytes(files[name])
            yield from (row for _, row in rows_of(path) if row["verdict"] != "skipped")


def _as_answer(row: Fields) -> ShownAnswer:
    # A CSV table stores its lists as JSON text.
    errors = json.loads(found) if isinstance(found := row.get("errors") or [], str) else found
    messages = ["\n".join(filter(None, [one["message"], one["goals"]])) for one in errors]
    diagnostics = [{"severity": "error", "message": text} for text in messages or [row["message"] or ""]]
    return as_answer({**row, "diagnostics": diagnostics}, row["completion"])


class DatasetTrack(Track):
    main_file = EVALUATION

    def recognises(self, result: Fields) -> bool:
        return result.get("kind") == "evaluation" or (
            result.get("kind") == "grade-lean" and "dataset" in result
        )

    def standing(self, name: str, result: Fields) -> Standing:
        scored, conditions = _read(result)
        if not scored.score:
            raise InputError(Problem("has no score, since none of its statements compiles", name))
        invalid = frozenset(row.name for row in scored.invalid_statements)
        conditions.environment["statements_that_do_not_compile"] = sorted(invalid)
        return Standing(
            name,
            "dataset",
            {row.name: row.sha256 for row in scored.results},
            conditions.as_json(),
            samples={row.name: Count.of_row(row) for row in scored.results},
            ks=sorted(map(int, scored.score.pass_at_k)),
            stopped_early=scored.first_success,
            invalid=invalid,
            groups={row.name: row.groups for row in scored.results if row.groups},
            no_verdict=scored.summary["error"],
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        if result["kind"] == "evaluation":
            problem = row_of(map(json.loads, files[PROBLEMS].splitlines()), task, "name")
            return TaskAnswers(
                [_as_answer(row) for row in _graded_rows(files) if row["name"] == task], problem["target"]
            )
        row = row_of(map(json.loads, files[SAMPLES].splitlines()), task, "name")
        items = {item["id"]: item for item in result["items"]}
        given = [
            as_answer(items[item_id(task, number)], text) for number, text in enumerate(row["completions"], 1)
        ]
        return TaskAnswers(given, row["statement"])

    def solutions(self, result: Fields, folder: Folder, tasks: Collection[str]) -> dict[str, str]:
        """Finds each task's first passing proof in one pass, as the table may not fit in memory."""
        if result["kind"] != "evaluation":
            files = {SAMPLES: (folder.root / SAMPLES).read_bytes()}
            return super().solutions(result, replace(folder, files=files), tasks)
        found: dict[str, str] = {}
        for name in (name for name in TABLES if name in folder.hashes):
            for _, row in rows_of(folder.root / name):
                if row["verdict"] == "passed" and row["reason"] != "disproof":
                    found.setdefault(row["name"], row.get("text") or row["completion"])
        return found

    def overview(self, result: Fields, files: Files) -> Overview:
        if result["kind"] == "evaluation":
            kinds = ((row["name"], row.get("failure")) for row in _graded_rows(files))
            found = Overview.of(kinds, regraded_from=origin_in(result))
            return replace(found, totals=Counter(result.get("failures", {})))
        items = {item["id"]: item for item in result["items"]}
        return Overview.of(
            (row["name"], failure_of(items[item_id(row["name"], number)], text))
            for row in map(json.loads, files[SAMPLES].splitlines())
            for number, text in enumerate(row["completions"], 1)
        )

    def verify(self, subject: ResultToVerify) -> None:
        for check in (check_evaluation, check_job):
            with subject.reading():
                check(subject)


TRACK = DatasetTrack()
