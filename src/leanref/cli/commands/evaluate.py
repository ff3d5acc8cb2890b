"""`leanref eval`."""

from pathlib import Path
from typing import Annotated, Literal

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


@command("eval", example="minif2f.jsonl samples.jsonl --split test --k 1,8 --environment mathlib")
def evaluate(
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
        list[str] | None, typer.Option(metavar="COLUMN", help="Also score by this column. May be repeated.")
    ] = None,
    first_success: Annotated[
        bool, typer.Option("--first-success", help="Stop a problem's samples once one passes.")
    ] = False,
    output: Output = None,
    table_format: Annotated[
        Literal["jsonl", "csv", "parquet"] | None,
        typer.Option("--format", help="Of the table of samples in --output. Default: jsonl."),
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
) -> None:
    """Grade a prover's samples on a dataset, and give pass@k. If interrupted, the same command resumes."""
    from leanref.cli.evaluating import Work, run_evaluation
    from leanref.render.evaluation import show_report
    from leanref.tracks.dataset.problems import read_dataset
    from leanref.tracks.dataset.samples import SampleFile

    runner, ks = queue.runner(lean), read_ks(k)
    if table_format and not output:
        raise InputError("--format is for the table that --output holds; name a folder with --output")
    policy = rules.policy().model_dump(mode="json", exclude_defaults=True)
    dataset = read_dataset(problems, reading.layout(give_answers), runner.settings, by or ())
    work = Work(
        dataset,
        SampleFile(samples, dataset, problem_column, completion_column),
        ks,
        by or (),
        first_success,
        lean.fields(kernels=sorted(set(kernel or ())), policy=policy),
    )
    report = run_evaluation(work, runner, output, table_format or "jsonl")
    show_report(report, as_json)
    raise typer.Exit(3 if report["summary"]["error"] else 0)
