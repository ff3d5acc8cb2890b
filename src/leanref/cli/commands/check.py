"""`leanref check`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.inputs import require_free
from leanref.cli.lean_flags import (
    Engine,
    EnvironmentName,
    Junit,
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
    from leanref.catalog.snapshot import is_catalog, snapshot_catalog
    from leanref.cli.lean_inputs import snapshot_files
    from leanref.cli.lean_report import deliver
    from leanref.files.tree import MemoryObjects
    from leanref.jobs.kinds.check_lean import CheckLean
    from leanref.lean.project.files import find_project
    from leanref.settings import load_settings

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission = Submission(server, no_wait, priority, label, no_cache)
    require_free(output, submission)
    paths = [path.parent if path.name == "cores.json" else path for path in paths or [Path()]]
    objects = MemoryObjects()
    if any(map(is_catalog, paths)):
        if len(paths) > 1:
            raise InputError("a catalog is checked by itself; name one, or only .lean files and folders")
        tree = snapshot_catalog(paths[0], objects, project)
        root = project or find_project(paths[0]) or paths[0]
        request = CheckLean(catalog=tree.save(), only=only, timeout=timeout, memory_mb=memory)
    else:
        tree, root, names = snapshot_files(paths, project, objects)
        if unknown := set(only or ()).difference(names):
            raise InputError(f"--only names no file of those given: {', '.join(sorted(unknown))}")
        chosen = list(dict.fromkeys(only or names))
        request = CheckLean(project=tree.save(), paths=chosen, timeout=timeout, memory_mb=memory)

    if environment:
        request.environment = environment
    if engine:
        request.engine = engine
    result = run_job(request, objects, submission, settings, root)
    if result is None:
        return
    raise typer.Exit(deliver(result, as_json, output, junit, root))


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref check catalog --only fm-001")(check)
