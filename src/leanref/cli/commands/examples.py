"""`leanref examples`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.render.terminal import say


@command("examples", example="tour")
def examples(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write the sample catalog and the files that the manual's commands use."""
    from leanref.files.tree import list_files
    from leanref.files.writing import write_folder
    from leanref.resources import EXAMPLES, SAMPLE_CATALOG

    # Laid out as in the repository, so that the manual's commands run in either.
    files = {
        f"{source.name}/{name}": (source / name).read_bytes()
        for source in (SAMPLE_CATALOG, EXAMPLES)
        for name in list_files(source)
        if "__pycache__" not in name  # Pip compiles the scripts as it installs them.
    }
    write_folder(folder, files)
    say(f"Wrote {folder}. Next: leanref check {shlex.quote(str(folder / 'catalog'))}")
