"""`leanref check`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import (
    KeepProofs,
    Kernels,
    LeanJobFlags,
    ProjectFolder,
)
from leanref.errors import InputError

Baseline = Annotated[
    str | None,
    typer.Option(metavar="DIR|GIT-REF", help="Show what changed since an earlier result or commit."),
]
FailOnChangedStatement = Annotated[
    bool,
    typer.Option("--fail-on-changed-statement", help="Exit with 1 unless each statement is the baseline's."),
]


@command("check", example="catalog --baseline main")
def check(
    job: LeanJobFlags,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="A catalog or an export, or .lean files and folders. Default: ."
        ),
    ] = None,
    project: ProjectFolder = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Check this item. May be repeated.")
    ] = None,
    baseline: Baseline = None,
    fail_on_changed_statement: FailOnChangedStatement = False,
    kernel: Kernels = None,
    keep_proofs: KeepProofs = False,
) -> int:
    """Compile and audit a catalog's references, or Lean files, in a sandbox.

    A file passes if it compiles to its end, has a command or an import, and each of its declarations and
    examples replays through the kernel and rests on permitted axioms. It may declare `unsafe` code, which is
    not audited and which nothing safe can mention; an unsafe example fails. A reference must also state what
    its source theorem states. Use `grade-lean` for Lean that you do not trust.

    --baseline takes a result (a folder from --output or `jobs download`, or a file from --json), another copy
    of the catalog, or a git ref. A ref is copied to a temporary folder and checked first, with the same
    cache. A folder dependency that the commit lacks, such as a submodule, is taken as it is now. Git packages
    are never downloaded for a baseline, which borrows those of `leanref env` if it pins the same.
    """
    from leanref.workflows.baseline import find_baseline
    from leanref.workflows.checking import Selection

    paths = [path.parent if path.name == "cores.json" else path for path in paths or [Path()]]
    selection = Selection(paths, project, only, job.fields(kernels=kernel, keep_proofs=keep_proofs))
    work = selection.work()
    if fail_on_changed_statement and (baseline is None or not selection.is_catalog):
        raise InputError("--fail-on-changed-statement needs a catalog and --baseline")
    if baseline is None:
        return job.deliver(work)
    if job.no_wait:
        raise InputError("--no-wait leaves no result to compare with --baseline")
    earlier = find_baseline(baseline, selection, job.runner(job), work.root)
    return job.deliver(work, partial(earlier.compared_with, guards_statements=fail_on_changed_statement))
