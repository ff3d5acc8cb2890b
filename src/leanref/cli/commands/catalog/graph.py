"""`leanref catalog graph`"""

from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.flags import runner_for
from leanref.render.terminal import print_lines


@command("catalog graph", example="--catalog catalog")
def graph(
    catalog: CatalogFolder = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing, and exit with 1 if a snapshot differs from Lean's."),
    ] = False,
) -> int:
    """Compile the theorems of the compiled graph tasks, and store which of them each proof uses."""
    from leanref.settings import load_settings
    from leanref.workflows.compiled import refresh_snapshots

    outcomes = list(refresh_snapshots(catalog_folder(catalog), runner_for(load_settings()), write=not check))
    print_lines(*(line for line, _ in outcomes))
    return 0 if all(is_current for _, is_current in outcomes) else 1
