"""Exporting a catalog from its folder, and taking its wording from an export."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leanref.catalog.admission import admitted_ids, core_subjects
from leanref.catalog.config import naming_wording, read_config
from leanref.catalog.model import Catalog, ExportedMeaning
from leanref.catalog.open_problems import open_problems
from leanref.catalog.schema import CONFIG
from leanref.common import some_of
from leanref.errors import Conflict, Fault, InputError, Problem
from leanref.export.bundle import NOTICES, ExportOptions, export_files
from leanref.export.project import dependency_files
from leanref.export.receipt import RECEIPT, currency_problems
from leanref.export.wording import derive_wording
from leanref.files.hashing import pretty
from leanref.files.reading import read_file, read_json
from leanref.files.sealing import MANIFEST
from leanref.files.tree import read_files
from leanref.files.writing import write_file, write_folder
from leanref.lean.project.files import find_project
from leanref.tracks.graph.tasks import graph_tasks
from leanref.workflows.checking import checked_items, first_error
from leanref.workflows.compiled import compiled_constants
from leanref.workflows.inputs import open_catalog, open_source_catalog, root_of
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


def _meanings(catalog: Catalog, folder: Path, runner: Runner) -> dict[str, ExportedMeaning]:
    """Checks the cores, and returns the meaning of each one that passes.

    An export is graded without the cores' sources, so every admitted core has to pass.
    """
    ids = [id for id, core in catalog.cores.items() if core.reference]
    items = checked_items(catalog, folder, runner, "checking", ids) if ids and not catalog.is_export else {}
    passed = {id: item for id, item in items.items() if item["verdict"] == "passed"}
    problems = []
    for id in sorted(items.keys() - passed.keys()):
        if items[id]["verdict"] == "error" and items[id]["reason"] != "lakefile":
            raise Fault(f"nothing was exported, since {id} could not be checked ({first_error(items[id])})")
        problems.append((id, f"{id} does not pass ({first_error(items[id])})"))
    admitted = admitted_ids(catalog) if problems else set()
    if refused := [Problem(cause) for id, cause in problems if id in admitted]:
        raise InputError([*refused, Problem("nothing was exported; see `leanref check`")])
    for _, cause in problems:
        runner.say(f"warning: {cause}; it is not admitted, so no run can answer it")
    return {id: ExportedMeaning.model_validate(item) for id, item in passed.items()}


def _dependencies(catalog: Catalog, folder: Path, runner: Runner) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for name, sources in () if catalog.is_export else dependency_files(catalog, root_of(folder)):
        files |= sources
        if not sources:
            runner.say(
                f"warning: the dependency {name} is a folder outside the project, or is hidden or "
                "restricted, so the export has only its hash; whoever grades needs the same folder"
            )
    return files


def export_catalog(
    folder: Path,
    output: Path,
    harbor_image: str | None,
    harbor_tag: str | None,
    previous: Sequence[Path],
    receipt: Path | None,
    runner: Runner,
) -> bytes:
    """Writes a catalog's export to `output`, and returns its manifest."""
    catalog = open_catalog(folder)
    if receipt:
        _require_current(receipt, catalog)
    earlier = [row for export in previous for row in _rows(export)]
    options = ExportOptions(
        harbor_image=harbor_image,
        harbor_tag=harbor_tag,
        notices=_notices(folder),
        earlier=earlier,
        meanings=_meanings(catalog, folder, runner),
        dependencies=_dependencies(catalog, folder, runner),
    )
    with compiled_constants(runner) as constants:
        files = export_files(catalog, constants, options)
    write_folder(output, files)
    unproved = open_problems(catalog)
    for subject in core_subjects(catalog).values():
        if subject.id not in unproved and (warning := subject.warning()):
            runner.say(f"warning: {subject.id} is exported, but {warning}")
    if unproved:
        runner.say(f"open problems, exported without a proof: {some_of(sorted(unproved))}")
    for path, ids in json.loads(files[MANIFEST]).get("proofs_in_project", {}).items():
        runner.say(f"warning: tasks can import project/{path}, which holds the proof of {some_of(ids)}")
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
