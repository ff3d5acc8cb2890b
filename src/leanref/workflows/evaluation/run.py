"""Takes one `leanref eval` from reading the samples to writing the report, and tells the user as it goes."""

import sqlite3
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leanref.errors import Fault, InputError, LeanrefError
from leanref.files.hashing import json_line, sha256
from leanref.files.keys import PrivateKey
from leanref.files.signatures import sign
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.jobs.signing import describe, signing_key
from leanref.resources import source_sha256
from leanref.results.evaluation import PROBLEMS, Evaluation
from leanref.results.lean import first_error
from leanref.results.regrading import ORIGIN, RunOrigin
from leanref.tracks.dataset.old_syntax import explain_old_syntax
from leanref.tracks.dataset.problems import Dataset, problem_sha256
from leanref.tracks.dataset.report import GradedRun
from leanref.tracks.dataset.samples import SampleFile
from leanref.workflows.evaluation.graders import BatchGrader, Grader, LocalGrader
from leanref.workflows.evaluation.grading import check_statements, describe_conditions, grade_samples
from leanref.workflows.evaluation.ledger import Ledger
from leanref.workflows.evaluation.publishing import publish
from leanref.workflows.evaluation.scoring import choose_ks
from leanref.workflows.running import Runner, connect

_STATEMENTS_LISTED = 20


@dataclass(frozen=True)
class EvaluationRun:
    names: NamedRun
    dataset: Dataset
    samples: SampleFile
    ks: Sequence[int]
    by: Sequence[str]
    first_success: bool
    # The fields that every grading job's body has, such as `environment` and `policy`.
    fields: Mapping[str, Any]
    # The run that its samples come from, if it is being regraded.
    origin: RunOrigin | None = None


def _load(run: EvaluationRun, ledger: Ledger, runner: Runner) -> list[int]:
    """Reads and validates everything before any Lean runs. Gives the ks to report."""
    problems, samples = run.dataset.problems, run.samples
    for note in run.dataset.notes:
        runner.say(note)
    for row in samples:
        ledger.add(row)
    for column in (column for column in run.by if column not in run.dataset.columns):
        if column not in ledger.column_types:
            known = ", ".join(dict.fromkeys([*run.dataset.columns, *ledger.column_types])) or "none"
            raise InputError(f"--by {column}: there is no such column; those to choose from are {known}")
        if run.first_success:
            raise InputError(
                f"--by {column}: a column of the samples needs them all graded; drop --first-success"
            )
    ks = choose_ks(run.ks, problems, ledger.counts, first_success=run.first_success)
    others = f"; {ledger.passed_over:,} more are for other splits" if ledger.passed_over else ""
    source = f"by {samples.problem_column}, from {samples.completion_column}"
    source += f", in {len(samples.files):,} files" if len(samples.files) > 1 else ""
    runner.say(f"{len(problems):,} problems, {sum(ledger.counts):,} samples ({source}){others}")
    return ks


def _grader(run: EvaluationRun, runner: Runner) -> Grader:
    settings, said = runner.settings, set[str | None]([None])
    if not settings.server:
        return LocalGrader(run.fields, runner.options, settings)

    def on_obstacle(cause: str | None) -> None:
        if cause not in said:
            said.add(cause)
            runner.say(f"waiting: {cause}")

    options = runner.options.model_copy(update={"labels": {"run": run.names.run_id, **runner.options.labels}})
    return BatchGrader(run.fields, options, settings, connect(settings), on_obstacle)


def _list_invalid(run: EvaluationRun, invalid: Mapping[int, str], runner: Runner) -> None:
    runner.say(f"statements that do not compile here, whose samples are not graded: {len(invalid):,}")
    old, sentence = explain_old_syntax(run.dataset, invalid)
    if old:
        runner.say(f"  {sentence}")
    invalid = {place: cause for place, cause in invalid.items() if place not in old}
    for place, cause in list(invalid.items())[:_STATEMENTS_LISTED]:
        runner.say(f"  {run.dataset.problems[place].name}: {' '.join(cause.split())[:120]}")
    if len(invalid) > _STATEMENTS_LISTED:
        runner.say(f"  ... and {len(invalid) - _STATEMENTS_LISTED:,} more; the result lists them all")


def _grade(
    run: EvaluationRun, ledger: Ledger, grader: Grader, runner: Runner
) -> tuple[GradedRun, dict[str, Any]]:
    problems = run.dataset.problems
    with runner.progress("statements") as bar:
        statements = check_statements(problems, grader, bar.update)
    if isinstance(grader, BatchGrader):
        runner.say(f"this run is batch {grader.batch_id}, which `leanref jobs cancel` stops")
    if invalid := statements.invalid:
        _list_invalid(run, invalid, runner)
    for place, item in list(statements.too_slow.items())[:_STATEMENTS_LISTED]:
        runner.say(f"no sample of {problems[place].name} gets a verdict: {first_error(item)}")
    conditions = describe_conditions(problems, statements, grader)
    # The journal is named by the hash of all that can change a verdict, so only the same work resumes from
    # it.
    same_work = [
        source_sha256(),
        conditions,
        run.fields.get("engine"),
        run.fields.get("stop_at_first_error"),
        runner.options.no_cache,
        ledger.sha256,
    ]
    name = sha256(json_line([*same_work, *map(problem_sha256, problems)]))
    if kept := ledger.open_journal(runner.settings.home / "evaluations" / f"{name}.sqlite"):
        runner.say(f"resuming, with {kept:,} verdicts from before")
    with runner.progress("samples") as bar:
        grade_samples(problems, statements, ledger, grader, bar.update, first_success=run.first_success)
    return GradedRun(problems, invalid, ledger, run.first_success), conditions


def _signer(
    key: PrivateKey, graded: GradedRun, report: Evaluation, grader: Grader
) -> Callable[[Mapping[str, str]], bytes]:
    target = next(one.target for place, one in enumerate(graded.problems) if place not in graded.invalid)
    sandboxes = grader.result(target.pair("engine", target.text, "file"))["execution"]["sandboxes"]

    def sign_files(hashes: Mapping[str, str]) -> bytes:
        inputs = {"problems": hashes[PROBLEMS], "samples": report.samples_sha256}
        predicate = describe(report.kind, report.as_bytes(), inputs, sandboxes)
        return sign(key, hashes, predicate | {"graded_by_a_service": isinstance(grader, BatchGrader)})

    return sign_files


def _list_under_runs(folder: Path, run: EvaluationRun, grader: Grader, runner: Runner) -> bool:
    """Publishes the run, and returns whether that worked. A failure is only reported, to keep the report."""
    try:
        job_id = publish(
            folder, run.names, runner, grader.batch_id if isinstance(grader, BatchGrader) else None
        )
    except LeanrefError as error:
        runner.say(
            f"the run is not listed under Runs: {error}. The same command tries again, with no grading"
        )
        return False
    if job_id:
        runner.say(f"listed under Runs as job {job_id}")
    return True


def run_evaluation(
    run: EvaluationRun,
    runner: Runner,
    output: Path | None,
    table_format: str,
    page: Callable[[Evaluation], bytes],
) -> Evaluation:
    """Grades and scores a run. `page` renders the report as HTML, for the run's folder."""
    try:
        with closing(Ledger(len(run.dataset.problems))) as ledger, tempfile.TemporaryDirectory() as scratch:
            ks = _load(run, ledger, runner)
            key = signing_key(runner.settings) if output else None
            with _grader(run, runner) as grader:
                graded, conditions = _grade(run, ledger, grader, runner)
                report = graded.report(ks, run.by, conditions | ({ORIGIN: run.origin} if run.origin else {}))
                signer = _signer(key, graded, report, grader) if key else None
            folder = output or Path(scratch, "run")
            graded.write(folder, report, page(report), table_format, ledger.column_types, signer)
            if output:
                runner.say(f"wrote {output}")
            # The journal stays if some samples have no verdict, so that the next run grades only those.
            if not report.summary["error"] and _list_under_runs(folder, run, grader, runner):
                ledger.remove_journal()
            return report
    except sqlite3.Error as error:
        raise Fault(
            f"cannot keep the samples in TMPDIR, or their verdicts in {runner.settings.home}: {error}"
        ) from None
    except KeyboardInterrupt:
        runner.say("interrupted; the same command resumes")
        raise
