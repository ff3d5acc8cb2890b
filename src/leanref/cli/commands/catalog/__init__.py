"""`leanref catalog`. Each module here adds one subcommand."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import group

group("catalog", "Write a catalog, and follow its reviews.", example="add MyLibrary.my_theorem")

DEFAULT_FOLDER = Path("catalog")
CatalogFolder = Annotated[
    Path | None,
    typer.Option("--catalog", help="The catalog's folder. By default this one, or else ./catalog."),
]


def catalog_folder(given: Path | None) -> Path:
    from leanref.catalog.snapshot import is_catalog

    return given or (Path() if is_catalog(Path()) else DEFAULT_FOLDER)
