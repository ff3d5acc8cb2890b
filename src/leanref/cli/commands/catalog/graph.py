"""`leanref catalog graph`"""

from typing import Annotated

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.inputs import open_catalog
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert


def graph(
    catalog: CatalogFolder = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing, and exit with 1 if a snapshot differs from Lean's."),
    ] = False,
) -> None:
    """Compile the theorems of the compiled graph tasks, and store which of them each proof uses."""
    from leanref.cli.compiled import compiled_constants
    from leanref.files.hashing import pretty
    from leanref.files.writing import write_file
    from leanref.tracks.graph.slices import read_slices

    catalog = catalog_folder(catalog)
    loaded = open_catalog(catalog)
    if not (slices := read_slices(loaded)):
        raise InputError(Problem("specifies no compiled graph tasks", str(catalog)))
    with compiled_constants() as constants:
        fresh = [(part, part.compile(constants)) for part in slices]
    failed = False
    for part, snapshot in fresh:
        stored = part.stored()
        # A snapshot that says the same is kept, since its bytes are part of every reviewed binding.
        if not isinstance(stored, str) and stored["rows"] == snapshot["rows"]:
            outcome = "agrees with compiled Lean"
        elif check:
            outcome, failed = stored if isinstance(stored, str) else "differs from compiled Lean", True
        else:
            write_file(catalog / part.snapshot_name, pretty(snapshot), replace=True)
            outcome = "written"
        print(inert(f"{catalog / part.snapshot_name} {outcome}"))
    if failed:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref catalog graph --catalog catalog")(graph)
