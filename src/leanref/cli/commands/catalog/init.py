"""`leanref catalog init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import DEFAULT_FOLDER
from leanref.render.terminal import say


@command("catalog init", example="bench --name MyBench")
def init(
    folder: Annotated[Path, typer.Argument(help="The new catalog's folder.")] = DEFAULT_FOLDER,
    name: Annotated[str | None, typer.Option(help="The catalog's name. By default the project's.")] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Write the sample catalog, with its own Lake project.")
    ] = False,
    lean_only: Annotated[
        bool, typer.Option("--lean-only", help="Its cores have the Lean track alone, and no prose fields.")
    ] = False,
) -> None:
    """Start a catalog in an existing Lake project."""
    from leanref.catalog.authoring import start_catalog, write_sample

    quoted = shlex.quote(str(folder))
    if sample:
        if name:
            raise typer.BadParameter("the sample keeps its own name", param_hint="--name")
        if lean_only:
            raise typer.BadParameter("the sample has prose", param_hint="--lean-only")
        write_sample(folder)
        say(f"Wrote the sample catalog. Next: leanref check {quoted}")
        return
    if warning := start_catalog(folder, name, lean_only=lean_only):
        say(f"warning: {warning}")
    say(f"Started a catalog. Next: leanref catalog add DECLARATION --catalog {quoted}")
