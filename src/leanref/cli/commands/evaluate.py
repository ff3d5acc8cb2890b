"""`leanref eval` and `leanref publish`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from leanref.cli.app import command
from leanref.cli.dataset_flags import DatasetFlags, GiveAnswers, Ks, ProblemsPath, read_ks
from leanref.cli.flags import (
    JsonFlag,
    Kernels,
    LeanFlags,
    Output,
    PolicyFlags,
    QueueFlags,
)
from leanref.errors import InputError

if TYPE_CHECKING:
    from leanref.jobs.kinds.grade_dataset import NamedRun


@dataclass(frozen=True)
class RunNames:
    dataset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The run's leaderboard. Default: the problems' file and split, as in minif2f-test.",
        ),
    ] = None
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name of the model that gave the answers.")
    ] = None
    run_id: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The run's name. Default: its folder, or the samples' file."),
    ] = None

    def checked(self, dataset: str, run_id: str) -> "NamedRun":
        """The names that were given, with `dataset` and `run_id` as their defaults."""
        from leanref.files.reading import Document
        from leanref.jobs.kinds.grade_dataset import NamedRun

        names = {
            "dataset": self.dataset or dataset[:200],
            "model": self.model,
            "run_id": self.run_id or run_id[:200],
        }
        return Document(names, "the run's names", "").parse(NamedRun)


@command("eval", example="minif2f.jsonl samples.jsonl --split test --k 1,8 --environment mathlib")
def evaluate(
    naming: RunNames,
    reading: DatasetFlags,
    rules: PolicyFlags,
    lean: LeanFlags,
    queue: QueueFlags,
    problems: ProblemsPath,
    samples: Annotated[
        list[Path],
        typer.Argument(
            metavar="SAMPLES...", help="Files or folders, with rows of a problem's name and its completions."
        ),
    ],
    k: Ks = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Also score each value of this column, of the problems or of the samples. A list, such "
            "as tags, puts a row in several groups. May be repeated.",
        ),
    ] = None,
    first_success: Annotated[
        bool,
        typer.Option(
            "--first-success",
            help="Grade each problem's samples in order until one passes, and mark the rest `skipped`. "
            "It gives the number solved, and pass@n if all problems with samples have n.",
        ),
    ] = False,
    all_errors: Annotated[
        bool, typer.Option("--all-errors", help="Go on after a sample's first error, which is slower.")
    ] = False,
    output: Output = None,
    table_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        typer.Option("--format", help="The format of the table of samples in --output. Default: jsonl."),
    ] = None,
    as_json: JsonFlag = False,
    give_answers: GiveAnswers = False,
    problem_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="In the samples, the problems' names.")
    ] = None,
    completion_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="In the samples, the completions.")
    ] = None,
    kernel: Kernels = None,
) -> int:
    """Grade a prover's samples on a dataset, and give pass@k.

    Both files are read whole, and bad input is refused, before Lean starts. Each statement is compiled first,
    and then each sample is graded against its statement. By default k is 1 and the fewest samples that a
    problem has.

    If it is interrupted, the same command resumes. Verdicts, timeouts included, are kept in
    `LEANREF_HOME/evaluations` until the report is complete, and serve only the same problems, samples, policy
    and environment. While it runs, a copy of the samples is in TMPDIR.

    With --server the run is one batch of jobs of up to 1,000 samples, sent four at a time; Ctrl-C or `leanref
    jobs cancel BATCH` cancels it. Once every sample has a verdict, the run is listed under Runs, on the
    service or in this machine's store, and is never pruned.
    """
    from leanref.render.evaluation import show_report
    from leanref.render.pages import evaluation_page
    from leanref.tracks.dataset.problems import read_dataset
    from leanref.tracks.dataset.samples import SampleFile
    from leanref.workflows.evaluation.run import EvaluationRun, run_evaluation

    runner, ks = queue.runner(lean), read_ks(k)
    if table_format and not output:
        raise InputError("--format is for the table that --output holds; name a folder with --output")
    policy = rules.policy().model_dump(mode="json", exclude_defaults=True)
    dataset = read_dataset(problems, reading.layout(give_answers), runner.settings, by or ())
    run = EvaluationRun(
        naming.checked(reading.name_of(problems), (output or samples[0]).resolve().stem),
        dataset,
        SampleFile(samples, dataset, problem_column, completion_column),
        ks,
        by or (),
        first_success,
        lean.fields(kernels=sorted(set(kernel or ())), policy=policy, stop_at_first_error=not all_errors),
    )
    report = run_evaluation(
        run, runner, output, table_format or "jsonl", partial(evaluation_page, run.names.run_id or "")
    )
    show_report(report, as_json)
    return 3 if report.summary["error"] else 0


@command("publish", example="run-a --dataset minif2f --model my-prover --server URL")
def publish_run(
    naming: RunNames,
    queue: QueueFlags,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `leanref eval --output` wrote.")],
) -> None:
    """List a finished evaluation or run of episodes on a service's leaderboard.

    The service checks that the score follows from the verdicts. It takes the verdicts on trust, so it marks
    the run as graded elsewhere and does not sign it; the folder's own signature is kept. A folder over
    LEANREF_MAX_REQUEST_MB is listed with each problem's counts, but without its samples.
    """
    from leanref.workflows.evaluation.publishing import publish

    runner = queue.runner()
    if not (runner.settings.server and naming.dataset):
        raise InputError("give --dataset, to name its leaderboard, and --server or LEANREF_SERVER")
    print(publish(folder, naming.checked(naming.dataset, folder.resolve().name), runner))
