"""`leanref check`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.inputs import require_free
from leanref.cli.lean_flags import (
    Engine,
    EnvironmentName,
    Junit,
    KeepProofs,
    Kernels,
    Memory,
    NoCache,
    Output,
    Parallel,
    ProjectFolder,
    Sandbox,
    Timeout,
)
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.errors import InputError


def check(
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
    baseline: Annotated[
        str | None,
        typer.Option(metavar="DIR|GIT-REF", help="Show what changed since an earlier result or commit."),
    ] = None,
    fail_on_changed_statement: Annotated[
        bool,
        typer.Option(
            "--fail-on-changed-statement", help="Exit with 1 unless each statement is the baseline's."
        ),
    ] = False,
    kernel: Kernels = None,
    keep_proofs: KeepProofs = False,
    environment: EnvironmentName = None,
    engine: Engine = None,
    no_cache: NoCache = False,
    timeout: Timeout = None,
    memory: Memory = None,
    parallel: Parallel = None,
    sandbox: Sandbox = None,
    junit: Junit = None,
    output: Output = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Compile and audit a catalog's references, or Lean files, in a sandbox."""
    from leanref.cli.check_inputs import Selection, Snapshot
    from leanref.jobs.kind import Result
    from leanref.jobs.view import view
    from leanref.render.lean_report import deliver
    from leanref.settings import load_settings

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission = Submission(server, no_wait, priority, label, no_cache)
    require_free(output, submission)
    paths = [path.parent if path.name == "cores.json" else path for path in paths or [Path()]]
    chosen = {"environment": environment, "engine": engine, "kernels": kernel, "keep_proofs": keep_proofs}
    options = {"timeout": timeout, "memory_mb": memory} | {name: it for name, it in chosen.items() if it}
    selection = Selection(paths, project, only, options)
    now = selection.snapshot()
    if fail_on_changed_statement and (baseline is None or not selection.is_catalog):
        raise InputError("--fail-on-changed-statement needs a catalog and --baseline")
    if baseline is not None and no_wait:
        raise InputError("--no-wait leaves no result to compare with --baseline")

    def run_baseline(then: Snapshot, name: str) -> Result | None:
        # Without the user's labels, which describe the present version.
        labelled = replace(submission, labels=[f"baseline={name[-256:]}"])
        then.request.keep_proofs = False
        return run_job(then.request, then.objects, labelled, settings, now.root)

    earlier = None
    if baseline is not None:
        from leanref.cli.baseline import find_baseline

        earlier = find_baseline(baseline, selection, run_baseline)
    result = run_job(now.request, now.objects, submission, settings, now.root)
    if result is None:
        return
    more = earlier.compared_with(view(result), guards_statements=fail_on_changed_statement) if earlier else {}
    raise typer.Exit(deliver(result, as_json, output, junit, now.root, more=more))


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref check catalog --baseline main")(check)
