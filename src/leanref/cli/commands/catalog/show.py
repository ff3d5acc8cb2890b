"""`leanref catalog show`."""

import sys
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.errors import InputError
from leanref.files.hashing import pretty
from leanref.render.terminal import inert, say


@command("catalog show", example="fm-009 --reference")
def show(
    core_id: Annotated[str, typer.Argument(metavar="ID")],
    catalog: CatalogFolder = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="Print the exact text that is compiled, proof included.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole core, as it is hashed.")] = False,
) -> None:
    """Print a core's Lean task, or its question if it has no Lean track."""
    from leanref.catalog.sources import did_you_mean
    from leanref.workflows.inputs import open_catalog

    cores = open_catalog(catalog_folder(catalog)).cores
    if core_id not in cores:
        raise InputError(f"the catalog has no core {core_id}{did_you_mean(core_id, cores)}")
    core = cores[core_id]
    if core.failure:
        say(f"error: {core.failure}")
        raise typer.Exit(1)
    if reference and not core.lean_enabled:
        raise InputError(f"core {core_id} has no Lean track, so nothing is compiled for it")
    if as_json:
        text = pretty(core.row).decode()
    elif core.lean_enabled:
        text = core.row["lean_reference" if reference else "lean_task"]
    else:
        text = core.row.get("question", "") + "\n"
    # A file or a pipe gets the very bytes that are hashed.
    sys.stdout.buffer.write((inert(text) if sys.stdout.isatty() else text).encode())
