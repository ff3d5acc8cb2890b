"""`leanref eval`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from leanref.cli.dataset_flags import (
    GiveAnswers,
    HeaderColumn,
    HeaderFile,
    Ks,
    NameColumn,
    ProblemsPath,
    SplitColumn,
    Splits,
    StatementColumn,
    read_header,
    read_ks,
)
from leanref.cli.inputs import require_free
from leanref.cli.lean_flags import (
    AllowDisproof,
    AllowImport,
    AllowNative,
    ComputableAnswers,
    Engine,
    EnvironmentName,
    Kernels,
    Memory,
    NoCache,
    Output,
    Parallel,
    PermitAxiom,
    Rulings,
    Sandbox,
    Timeout,
    policy_of,
)
from leanref.cli.submit import JsonFlag, Labels, Priority, Server, Submission
from leanref.errors import InputError


def evaluate(
    problems: ProblemsPath,
    samples: Annotated[
        Path,
        typer.Argument(
            metavar="SAMPLES", help="Rows of a problem's name and a completion, or a list of them."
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
    split: Splits = None,
    header: HeaderFile = None,
    give_answers: GiveAnswers = False,
    name_column: NameColumn = None,
    statement_column: StatementColumn = None,
    header_column: HeaderColumn = None,
    split_column: SplitColumn = None,
    problem_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="In the samples, the problems' names.")
    ] = None,
    completion_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="In the samples, the completions.")
    ] = None,
    allow_import: AllowImport = None,
    permit_axiom: PermitAxiom = None,
    allow_native: AllowNative = False,
    allow_disproof: AllowDisproof = False,
    computable_answers: ComputableAnswers = False,
    rulings: Rulings = None,
    kernel: Kernels = None,
    environment: EnvironmentName = None,
    engine: Engine = None,
    no_cache: NoCache = False,
    timeout: Timeout = None,
    memory: Memory = None,
    parallel: Parallel = None,
    sandbox: Sandbox = None,
    server: Server = None,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Grade a prover's samples on a dataset, and give pass@k. If interrupted, the same command resumes."""
    from leanref.cli.evaluating import Work, run_evaluation
    from leanref.render.evaluation import show_report
    from leanref.settings import load_settings
    from leanref.tracks.dataset.problems import Layout, read_dataset
    from leanref.tracks.dataset.samples import SampleFile

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission, ks = Submission(server, False, priority, label, no_cache), read_ks(k)
    require_free(output, submission)
    if table_format and not output:
        raise InputError("--format is for the table that --output holds; name a folder with --output")
    policy = policy_of(allow_import, permit_axiom, allow_native, allow_disproof, computable_answers, rulings)
    fields = {"environment": environment, "engine": engine, "timeout": timeout, "memory_mb": memory}
    columns = name_column, statement_column, header_column, split_column
    dataset = read_dataset(
        problems, Layout(*columns, split or (), read_header(header), give_answers), settings, by or ()
    )
    work = Work(
        dataset,
        SampleFile(samples, dataset, problem_column, completion_column),
        ks,
        by or (),
        first_success,
        {
            **fields,
            **({"kernels": sorted(set(kernel))} if kernel else {}),
            "policy": policy.model_dump(mode="json", exclude_defaults=True),
        },
    )
    report = run_evaluation(work, submission, settings, output, table_format or "jsonl")
    show_report(report, as_json)
    raise typer.Exit(3 if report["summary"]["error"] else 0)


def register(app: typer.Typer) -> None:
    example = "Example: leanref eval minif2f.jsonl samples.jsonl --split test --k 1,8 --environment mathlib"
    app.command("eval", epilog=example)(evaluate)
