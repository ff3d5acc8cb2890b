"""Exporting a catalog from its folder, and taking its wording from an export."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leanref.catalog.admission import core_subjects
from leanref.catalog.config import naming_wording, read_config
from leanref.catalog.model import Catalog
from leanref.catalog.schema import CONFIG
from leanref.errors import Conflict, InputError, Problem
from leanref.export.bundle import NOTICES, Options, export_files
from leanref.export.receipt import RECEIPT, currency_problems
from leanref.export.wording import derive_wording
from leanref.files.hashing import pretty
from leanref.files.reading import read_file, read_json
from leanref.files.sealing import MANIFEST
from leanref.files.tree import read_files
from leanref.files.writing import write_file, write_folder
from leanref.lean.project.files import find_project
from leanref.tracks.graph.tasks import graph_tasks
from leanref.workflows.compiled import compiled_constants
from leanref.workflows.inputs import open_catalog, open_source_catalog
from leanref.workflows.running import Runner

WORDING = "wording.json"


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


def adopt_wording(folder: Path, source: Path) -> list[str]:
    """Gives a catalog the fixed strings of the benchmark in `source`, and returns their keys."""
    loaded = open_source_catalog(folder, "whose rows need no wording file")
    config = loaded.tree.get(loaded.tree.in_folder(CONFIG))
    if named := read_config(config, CONFIG)[1]:
        cause = f"names the wording file {named} already; remove that line and that file to derive it again"
        raise Conflict(Problem(cause, str(folder / CONFIG)))
    derived = derive_wording(source, loaded)
    write_file(folder / WORDING, pretty(derived))
    write_file(folder / CONFIG, naming_wording(config, WORDING), replace=True)
    return list(derived)
