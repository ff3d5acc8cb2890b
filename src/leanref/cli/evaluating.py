"""The course of one `leanref eval`, with what it says on the way."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leanref.errors import Fault, InputError
from leanref.files.hashing import json_line, pretty, sha256
from leanref.files.keys import PrivateKey
from leanref.files.signatures import sign
from leanref.jobs.signing import describe, signing_key
from leanref.render.progress import ProgressBar
from leanref.render.terminal import say
from leanref.resources import source_sha256
from leanref.tracks.dataset.old_syntax import explain_old_syntax
from leanref.tracks.dataset.problems import Dataset, problem_sha256
from leanref.tracks.dataset.samples import SampleFile
from leanref.workflows.evaluation.graders import Grader, LocalGrader, RemoteGrader
from leanref.workflows.evaluation.grading import check_statements, describe_conditions, grade_samples
from leanref.workflows.evaluation.ledger import Ledger, first_error
from leanref.workflows.evaluation.report import PROBLEMS, Evaluation
from leanref.workflows.evaluation.scoring import choose_ks
from leanref.workflows.running import Runner, connect

_STATEMENTS_LISTED = 20


@dataclass(frozen=True)
class Work:
    dataset: Dataset
    samples: SampleFile
    ks: Sequence[int]
    by: Sequence[str]
    first_success: bool
    # Of every job's body.
    fields: Mapping[str, Any]


def _load(work: Work, ledger: Ledger) -> list[int]:
    """Reads and validates everything before any Lean runs. Gives the ks to report."""
    problems, samples = work.dataset.problems, work.samples
    for note in work.dataset.notes:
        say(note)
    for row in samples:
        ledger.add(row)
    for column in (column for column in work.by if column not in work.dataset.columns):
        if column not in ledger.column_types:
            known = ", ".join(dict.fromkeys([*work.dataset.columns, *ledger.column_types])) or "none"
            raise InputError(f"--by {column}: there is no such column; those to choose from are {known}")
        if work.first_success:
            raise InputError(
                f"--by {column}: a column of the samples needs them all graded; drop --first-success"
            )
    ks = choose_ks(work.ks, problems, ledger.counts, first_success=work.first_success)
    others = f"; {ledger.passed_over:,} more are for other splits" if ledger.passed_over else ""
    source = f"by {samples.problem_column}, from {samples.completion_column}"
    source += f", in {len(samples.files):,} files" if len(samples.files) > 1 else ""
    say(f"{len(problems):,} problems, {sum(ledger.counts):,} samples ({source}){others}")
    return ks


def _grader(work: Work, runner: Runner) -> Grader:
    if not runner.settings.server:
        return LocalGrader(work.fields, runner.options, runner.settings)
    client = connect(runner.settings)
    return RemoteGrader(work.fields, runner.options, runner.settings, client, ProgressBar("").note_obstacle)


def _list_invalid(work: Work, invalid: Mapping[int, str]) -> None:
    say(f"statements that do not compile here, whose samples are not graded: {len(invalid):,}")
    old, sentence = explain_old_syntax(work.dataset, invalid)
    if old:
        say(f"  {sentence}")
    invalid = {place: cause for place, cause in invalid.items() if place not in old}
    for place, cause in list(invalid.items())[:_STATEMENTS_LISTED]:
        say(f"  {work.dataset.problems[place].name}: {' '.join(cause.split())[:120]}")
    if len(invalid) > _STATEMENTS_LISTED:
        say(f"  ... and {len(invalid) - _STATEMENTS_LISTED:,} more; the result lists them all")


def _grade(work: Work, ledger: Ledger, grader: Grader, runner: Runner) -> tuple[Evaluation, dict[str, Any]]:
    problems = work.dataset.problems
    with ProgressBar("statements") as bar:
        statements = check_statements(problems, grader, bar.update)
    if invalid := statements.invalid:
        _list_invalid(work, invalid)
    for place, item in list(statements.too_slow.items())[:_STATEMENTS_LISTED]:
        say(f"no sample of {problems[place].name} gets a verdict: {first_error(item)}")
    conditions = describe_conditions(problems, statements, grader)
    # Named by all that can change a verdict, so that only the same work resumes from it.
    same_work = [
        source_sha256(),
        conditions,
        work.fields.get("engine"),
        runner.options.no_cache,
        ledger.sha256,
    ]
    name = sha256(json_line([*same_work, *map(problem_sha256, problems)]))
    if kept := ledger.open_journal(runner.settings.home / "evaluations" / f"{name}.sqlite"):
        say(f"resuming, with {kept:,} verdicts from before")
    with ProgressBar("samples") as bar:
        grade_samples(problems, statements, ledger, grader, bar.update, first_success=work.first_success)
    return Evaluation(problems, invalid, ledger, work.first_success), conditions


def _signer(
    key: PrivateKey, evaluation: Evaluation, report: Mapping[str, Any], grader: Grader
) -> Callable[[Mapping[str, str]], bytes]:
    target = next(
        one.target for place, one in enumerate(evaluation.problems) if place not in evaluation.invalid
    )
    sandboxes = grader.result(target.pair("engine", target.text, "file"))["execution"]["sandboxes"]

    def sign_files(hashes: Mapping[str, str]) -> bytes:
        inputs = {"problems": hashes[PROBLEMS], "samples": report["samples_sha256"]}
        predicate = describe(report["kind"], pretty(report), inputs, sandboxes)
        return sign(key, hashes, predicate | {"graded_by_a_service": isinstance(grader, RemoteGrader)})

    return sign_files


def run_evaluation(work: Work, runner: Runner, output: Path | None, table_format: str) -> dict[str, Any]:
    try:
        with closing(Ledger(len(work.dataset.problems))) as ledger:
            ks = _load(work, ledger)
            key = signing_key(runner.settings) if output else None
            with _grader(work, runner) as grader:
                evaluation, conditions = _grade(work, ledger, grader, runner)
                report = evaluation.report(ks, work.by, conditions)
                signer = _signer(key, evaluation, report, grader) if key else None
            if output:
                evaluation.write(output, report, table_format, ledger.column_types, signer)
                say(f"wrote {output}")
            if not report["summary"]["error"]:  # Otherwise the next run has only those samples left to grade.
                ledger.remove_journal()
            return report
    except sqlite3.Error as error:
        raise Fault(
            f"cannot keep the samples in TMPDIR, or their verdicts in {runner.settings.home}: {error}"
        ) from None
    except KeyboardInterrupt:
        say("interrupted; the same command resumes")
        raise
