"""`leanref catalog add`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.flags import MachineFlags, runner_for
from leanref.errors import InputError
from leanref.render.terminal import say


@command("catalog add", example="FiniteMath.sumTo_comm")
def add(
    machine: MachineFlags,
    declarations: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DECLARATION|FILE]...", help="A theorem's full name, or a .lean file for all of its."
        ),
    ] = None,
    catalog: CatalogFolder = None,
    namespace: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="All theorems of a namespace. Repeatable.")
    ] = None,
    generated: Annotated[
        bool,
        typer.Option("--generated", help="Of a file or namespace, also what to_additive and its like make."),
    ] = False,
    core_id: Annotated[
        str | None,
        typer.Option("--id", help="The new core's id; with --refresh, the core to follow the theorem."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="The source file, where several have the name, or none writes it out.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Draft the Lean text of an existing core again; keep its prose.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --refresh: every core that fails.")] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Run no Lean: draft by names alone.")] = False,
) -> None:
    """Draft cores from theorems of the project, and print their ids.

    Lean says what each theorem uses. Its draft is checked, and given more context until it passes. Prose
    fields are left empty for you to write.
    """
    from leanref.catalog.authoring import add_cores, refresh_failing
    from leanref.workflows.drafting import LocalLean

    if everything and (not refresh or no_check or declarations or namespace or core_id or file):
        raise InputError(
            "--all goes with --refresh alone: it checks every core, and drafts again those that fail"
        )
    if not (everything or declarations or namespace):
        raise InputError("name a theorem or a .lean file, or give --namespace, or --refresh --all")
    if generated and no_check:
        raise InputError("--generated needs Lean, so it cannot go with --no-check")
    folder = catalog_folder(catalog)
    lean = LocalLean(folder, runner_for(machine.settings()))

    def warn(message: str) -> None:
        say(f"warning: {message}")

    if everything:
        cores = refresh_failing(folder, lean, warn)
    else:
        cores = add_cores(
            folder,
            declarations or [],
            namespaces=namespace or [],
            generated=generated,
            core_id=core_id,
            file=file,
            refresh=refresh,
            lean=None if no_check else lean,
            warn=warn,
        )
    for core in cores:
        print(core["id"])
    if not cores:
        say(f"{folder / 'cores.json'} is unchanged.")
        return
    only = f" --only {cores[0]['id']}" if len(cores) == 1 else ""
    say(f"Wrote {folder / 'cores.json'}. Next: leanref check {shlex.quote(str(folder))}{only}")
