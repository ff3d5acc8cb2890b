"""`leanref catalog`. Each module here has `register(group)`, and adds one subcommand."""

import importlib
import pkgutil
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_FOLDER = Path("catalog")
CatalogFolder = Annotated[
    Path | None,
    typer.Option("--catalog", help="The catalog's folder. By default this one, or else ./catalog."),
]


def catalog_folder(given: Path | None) -> Path:
    from leanref.catalog.snapshot import is_catalog

    return given or (Path() if is_catalog(Path()) else DEFAULT_FOLDER)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}").register(group)
    app.add_typer(
        group,
        name="catalog",
        help="Write a catalog, and follow its reviews.",
        epilog="Example: leanref catalog add MyLibrary.my_theorem",
    )
