"""Exporting a catalog from its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leanref.catalog.admission import core_subjects
from leanref.catalog.model import Catalog
from leanref.errors import InputError, Problem
from leanref.export.bundle import NOTICES, Options, export_files
from leanref.export.receipt import RECEIPT, currency_problems
from leanref.files.reading import read_file, read_json
from leanref.files.sealing import MANIFEST
from leanref.files.tree import read_files
from leanref.files.writing import write_folder
from leanref.lean.project.files import find_project
from leanref.tracks.graph.tasks import graph_tasks
from leanref.workflows.compiled import compiled_constants
from leanref.workflows.inputs import open_catalog
from leanref.workflows.running import Runner


def _notices(catalog: Path) -> dict[str, bytes]:
    """The licence files of the catalog's folder, or else of its Lake project."""
    for folder in filter(None, (catalog, find_project(catalog))):
        if names := [name for name in NOTICES if (folder / name).is_file()]:
            return read_files(folder, names, follow_links=True)
    return {}


def _rows(export: Path) -> list[tuple[str, dict[str, Any]]]:
    catalog = open_catalog(export)
    rows = [
        *(core.row for core in catalog.cores.values()),
        *(task.row for task in graph_tasks(catalog).values()),
    ]
    return [(str(export), dict(row)) for row in rows if row]


def _require_current(receipt: Path, catalog: Catalog) -> None:
    cure = "run `leanref check --output DIR` on the catalog, which writes one when every Lean core passes"
    file = receipt / RECEIPT if receipt.is_dir() else receipt
    if not file.is_file():
        raise InputError(Problem(f"is missing; {cure}", str(file)))
    if problems := list(currency_problems(read_json(read_file(file), str(file)), catalog)):
        raise InputError([*problems, Problem(f"nothing was exported; for a current receipt, {cure}")])


def export_catalog(
    folder: Path,
    output: Path,
    harbor_image: str | None,
    previous: Sequence[Path],
    receipt: Path | None,
    runner: Runner,
) -> bytes:
    """Gives the manifest that it wrote."""
    catalog = open_catalog(folder)
    if receipt:
        _require_current(receipt, catalog)
    earlier = [row for export in previous for row in _rows(export)]
    options = Options(harbor_image=harbor_image, notices=_notices(folder), earlier=earlier)
    with compiled_constants(runner) as constants:
        files = export_files(catalog, constants, options)
    write_folder(output, files)
    for subject in core_subjects(catalog).values():
        if warning := subject.warning():
            runner.say(f"warning: {subject.id} is exported, but {warning}")
    if not receipt and any(core.lean_enabled for core in catalog.cores.values()):
        runner.say("The references were not checked; --receipt requires that they were.")
    return files[MANIFEST]
