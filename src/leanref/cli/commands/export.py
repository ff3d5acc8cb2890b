"""`leanref export`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leanref.cli.inputs import CatalogPath, open_catalog
from leanref.cli.submit import JsonFlag
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert, say

if TYPE_CHECKING:
    from leanref.catalog.model import Catalog


def _notices(catalog: Path) -> dict[str, bytes]:
    """The licence files of the catalog's folder, or else of its Lake project."""
    from leanref.export.bundle import NOTICES
    from leanref.files.tree import read_files
    from leanref.lean.project.files import find_project

    for folder in filter(None, (catalog, find_project(catalog))):
        if names := [name for name in NOTICES if (folder / name).is_file()]:
            return read_files(folder, names, follow_links=True)
    return {}


def _rows(export: Path) -> list[tuple[str, dict[str, Any]]]:
    from leanref.tracks.graph.tasks import graph_tasks

    catalog = open_catalog(export)
    rows = [
        *(core.row for core in catalog.cores.values()),
        *(task.row for task in graph_tasks(catalog).values()),
    ]
    return [(str(export), dict(row)) for row in rows if row]


def _require_current(receipt: Path, catalog: "Catalog") -> None:
    from leanref.export.receipt import RECEIPT, currency_problems
    from leanref.files.reading import read_file, read_json

    cure = "run `leanref check --output DIR` on the catalog, which writes one when every Lean core passes"
    file = receipt / RECEIPT if receipt.is_dir() else receipt
    if not file.is_file():
        raise InputError(Problem(f"is missing; {cure}", str(file)))
    if problems := list(currency_problems(read_json(read_file(file), str(file)), catalog)):
        raise InputError([*problems, Problem(f"nothing was exported; for a current receipt, {cure}")])


def export(
    catalog: CatalogPath,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the export.")],
    harbor: Annotated[
        bool, typer.Option("--harbor", help="Also write admitted graph tasks for Harbor.")
    ] = False,
    harbor_image: Annotated[
        str | None,
        typer.Option(metavar="IMAGE", help="The Harbor tasks' base image; python:3.12-slim by default."),
    ] = None,
    previous: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="An earlier export, whose public items must stay public. Repeatable."
        ),
    ] = None,
    receipt: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Refuse unless this output of `leanref check` has a current receipt."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Export a catalog: prompts apart from references, under a manifest of hashes."""
    from leanref.catalog.admission import core_subjects
    from leanref.cli.compiled import compiled_constants
    from leanref.export.bundle import Options, export_files
    from leanref.export.harbor import DEFAULT_IMAGE
    from leanref.files.hashing import sha256
    from leanref.files.sealing import MANIFEST
    from leanref.files.writing import require_new_folder, write_folder

    require_new_folder(output)
    loaded = open_catalog(catalog)
    if receipt:
        _require_current(receipt, loaded)
    options = Options(
        harbor_image=harbor_image or (DEFAULT_IMAGE if harbor else None),
        notices=_notices(catalog),
        earlier=[row for folder in previous or [] for row in _rows(folder)],
    )
    with compiled_constants() as constants:
        files = export_files(loaded, constants, options)
    write_folder(output, files)
    manifest, digest = json.loads(files[MANIFEST]), sha256(files[MANIFEST])
    counts = (
        "{cores} cores ({editorial_accepted_cores} admitted) and "
        "{graph_tasks} graph tasks ({editorial_accepted_graph_tasks} admitted)"
    ).format(**manifest)
    for subject in core_subjects(loaded).values():
        if warning := subject.warning():
            say(f"warning: {subject.id} is exported, but {warning}")
    if not receipt and any(core.lean_enabled for core in loaded.cores.values()):
        say("The references were not checked; --receipt requires that they were.")
    say("Difficulty levels are provisional.")
    text = inert(f"Exported {counts} to {output}\nmanifest_sha256 {digest}")
    print(json.dumps({"manifest_sha256": digest, **manifest}, indent=2) if as_json else text)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref export --catalog catalog --output export --harbor")(export)
