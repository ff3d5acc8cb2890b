"""`leanref catalog add`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.terminal import say


def register(group: typer.Typer) -> None:
    group.command(epilog="Example: leanref catalog add FiniteMath.sumTo_comm")(add)


def add(
    declarations: Annotated[
        list[str], typer.Argument(metavar="DECLARATION...", help="A theorem's full name.")
    ],
    catalog: CatalogFolder = None,
    core_id: Annotated[str | None, typer.Option("--id", help="The new core's id.")] = None,
    file: Annotated[Path | None, typer.Option(help="The source file, where several have the name.")] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Draft the Lean text of an existing core again; keep its prose.")
    ] = False,
) -> None:
    """Draft a core from a theorem of the project, and print its id.

    The draft can be checked at once. Its prose fields are left empty for you to write.
    """
    from leanref.catalog.authoring import add_cores

    folder = catalog_folder(catalog)
    cores = add_cores(folder, declarations, core_id=core_id, file=file, refresh=refresh)
    for core in cores:
        print(core["id"])
    only = f" --only {cores[0]['id']}" if len(cores) == 1 else ""
    say(f"Wrote {folder / 'cores.json'}. Next: leanref check {shlex.quote(str(folder))}{only}")
