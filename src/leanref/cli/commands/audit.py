"""`leanref audit`."""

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
    PermitAxiom,
    Sandbox,
    Timeout,
    policy_of,
)
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.cli.waiver_flags import WaiversPath, read_waivers
from leanref.errors import InputError, Problem


def _own_files(root: Path) -> list[str]:
    """A folder with a lakefile of its own is another project."""
    from leanref.files.tree import list_files
    from leanref.lean.project.files import LAKEFILES

    names = list_files(root)
    lakefiles = {name for name in names if name.rpartition("/")[2] in LAKEFILES}
    others = tuple(f"{name.rpartition('/')[0]}/" for name in lakefiles)
    own = [n for n in names if n.endswith(".lean") and n not in lakefiles and not n.startswith(others)]
    if not own:
        raise InputError(Problem("has no .lean file", str(root)))
    return own


def _below(root: Path, files: list[str], wanted: Path) -> list[str]:
    place = (wanted if wanted.exists() else root / wanted).resolve()
    if not (found := [name for name in files if (root / name).is_relative_to(place)]):
        raise InputError(Problem(f"is not a .lean file of {root}, nor a folder with some", str(wanted)))
    return found


def audit(
    project: Annotated[
        Path, typer.Argument(metavar="[PROJECT]", help="A Lake project, or a folder in one.")
    ] = Path(),
    only: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Audit this file or folder. May be repeated.")
    ] = None,
    permit_axiom: PermitAxiom = None,
    waivers: WaiversPath = None,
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
    """List the declarations of a Lake project that rest on `sorry` or other axioms, and through what."""
    from leanref.catalog.schema import CONFIG
    from leanref.cli.lean_inputs import require_project
    from leanref.files.tree import MemoryObjects, Tree
    from leanref.jobs.kinds.audit_lean import AuditLean
    from leanref.lean.project.snapshot import project_files
    from leanref.lint.waivers import WAIVERS
    from leanref.render.findings import deliver_findings
    from leanref.settings import load_settings

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission = Submission(server, no_wait, priority, label, no_cache)
    require_free(output, submission)
    permitted = list(policy_of(None, permit_axiom, False, False, False).permitted_axioms)
    root, objects = require_project(project), MemoryObjects()
    files = _own_files(root)
    paths = sorted({name for wanted in only for name in _below(root, files, wanted)}) if only else files
    tree = Tree.of(project_files(root, [*paths, CONFIG, WAIVERS]), objects)
    given = {
        "is_subset": paths != files,
        "permitted_axioms": permitted,
        "waivers": read_waivers(waivers),
        "environment": environment,
        "engine": engine,
        "timeout": timeout,
        "memory_mb": memory,
    }
    fields = {name: value for name, value in given.items() if value}
    request = AuditLean.model_validate({"project": tree.save(), "paths": paths, **fields})
    if result := run_job(request, objects, submission, settings, root):
        raise typer.Exit(deliver_findings(result, as_json, output, junit, root))


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref audit . --permit-axiom MyLibrary.assumed")(audit)
