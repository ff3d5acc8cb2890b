"""`leanref grade-lean`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import (
    KeepProofs,
    Kernels,
    LeanJobFlags,
    PolicyFlags,
    ProjectFolder,
)
from leanref.errors import InputError


@command("grade-lean", example="--target Target.lean --solution Solution.lean")
def grade_lean(
    rules: PolicyFlags,
    job: LeanJobFlags,
    target: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The fixed file, whose `sorry`s are the holes to fill."),
    ] = None,
    solution: Annotated[Path | None, typer.Option(metavar="FILE", help="The untrusted file.")] = None,
    solution_module: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODULE", help="This module and those below it belong to the solution. May be repeated."
        ),
    ] = None,
    catalog: Annotated[Path | None, typer.Option(metavar="DIR", help="A catalog, or an export.")] = None,
    submissions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Responses, as JSON Lines.")
    ] = None,
    run_metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run's metadata, as JSON.")
    ] = None,
    answer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The target with the true answers in their holes.")
    ] = None,
    kernel: Kernels = None,
    keep_proofs: KeepProofs = False,
    project: ProjectFolder = None,
) -> int:
    """Judge untrusted Lean: one solution against a target file, or a model's run on a catalog.

    The target's Lake project, toolchain and leanref.toml apply to both files, and the item is named after the
    solution's file. The report shows Lean's errors, its warnings unless the solution passed, and, in a job of
    up to 60 items, its info messages: ten of each, and all with --json.

    A run exits with 0 once it is scored, whatever the score. Its --output also keeps the raw responses, and
    in graded.jsonl the Lean file that each was read as.
    """
    from leanref.workflows.lean_jobs import lean_run_work, pair_work

    policy, fields = rules.policy(), job.fields(kernels=kernel, keep_proofs=keep_proofs)
    if target and solution and not (catalog or submissions or run_metadata):
        return job.deliver(
            pair_work(target, solution, solution_module or (), answer, project, policy, fields)
        )
    if catalog and submissions and run_metadata and not (target or solution or solution_module or answer):
        paths = {"submissions": submissions, "run_metadata": run_metadata}
        return job.deliver(lean_run_work(catalog, project, policy, fields, **paths))
    raise InputError("give --target and --solution, or else --catalog, --submissions and --run-metadata")
