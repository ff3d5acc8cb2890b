"""Verifies a catalog's export: checks its rows against their bindings, and builds its other files again."""

import json
import re
from collections.abc import Mapping
from typing import Any, NoReturn

from leanref.catalog import admission
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog
from leanref.catalog.prompts import prompt_row
from leanref.catalog.schema import CONFIG, EXPORT_PROJECT, EXPORT_ROWS, LEAN_TRACK
from leanref.errors import InputError, Problem
from leanref.export.bundle import NOTICES, ExportOptions, export_files
from leanref.export.project import folder_dependencies, project_files_of
from leanref.files.sealing import MANIFEST
from leanref.files.tree import MemoryObjects, Tree
from leanref.results.parts import pick
from leanref.results.subject import ResultToVerify, counted
from leanref.tracks.graph import rules
from leanref.tracks.graph.rows import REFERENCES, question_row
from leanref.tracks.graph.tasks import graph_tasks
from leanref.verify.harbor import check_lean_tasks, harbor_image, harbor_scripts

# The files that can be built again from the rows. An export's other files are copies from its catalog.
_DERIVED = re.compile(
    r"(reviewed-.*|(graph-)?questions|training-pairs)\.jsonl|(task-index|coverage)\.json|[^/]+\.zip"
    r"|(lean|tasks|harbor|examples)/.*"
)
_COUNTS = (
    "cores",
    "qa_views",
    "graph_tasks",
    "track_counts",
    "editorial_accepted_cores",
    "editorial_accepted_graph_tasks",
    "graph_evidence_kinds",
    "hidden_test",
    "difficulty_calibrated",
)
# Fields of the manifest that describe the project. Older exports have no project, and so lack them.
_PROJECT_FIELDS = ("meaning_sha256", "open_problems", "proofs_in_project")
_ROWS = "the export's rows"


def _refuse_to_compile(*_: object) -> NoReturn:
    raise InputError("the export lacks the snapshot of a compiled graph")


def _check_by_building(subject: ResultToVerify, catalog: Catalog) -> None:
    notices = {name: subject.files[name] for name in NOTICES if name in subject.files}
    options = ExportOptions(
        harbor_image=harbor_image(subject),
        harbor_lean=False,
        harbor_scripts=harbor_scripts(subject, rules),
        notices=notices,
        search_for_leaks=False,
    )
    built = export_files(catalog, _refuse_to_compile, options)
    derived = {name: data for name, data in built.items() if _DERIVED.fullmatch(name)}
    subject.rebuilt(derived, _ROWS)
    # A task that was slipped in would be given to a model like the others.
    extra = sorted(name for name in subject.files if _DERIVED.fullmatch(name) and name not in derived)
    subject.problems += (Problem(f"does not follow from {_ROWS}; it was added", name) for name in extra)
    manifest = json.loads(built[MANIFEST])
    subject.follows(
        MANIFEST, pick(manifest, *_COUNTS, *filter(manifest.__contains__, _PROJECT_FIELDS)), _ROWS
    )
    subject.require("README.md")
    # A README that differs is only left unchecked, since its words may change between releases.
    if subject.files["README.md"] == built["README.md"]:
        subject.covers_whole("README.md")
    subject.record(f"{counted(len(derived), 'file')} of prompts, tasks and archives, by building them again")
    check_lean_tasks(subject, notices)


def _check_prompts_alone(subject: ResultToVerify, catalog: Catalog) -> None:
    """Checks only the prompts. This is for the benchmark's own exports, which leanref cannot build again."""

    def prompt(row: Mapping[str, Any]) -> dict[str, Any]:
        expected = prompt_row(catalog, catalog.cores[row["id"]], row["track"])
        # The preamble before a Lean task is the exporter's own wording, so only the task is compared.
        if row["track"] == LEAN_TRACK and row["question"].endswith(catalog.cores[row["id"]].row["lean_task"]):
            del expected["question"]
        return expected

    tasks = graph_tasks(catalog)
    for table, build in (
        ("questions.jsonl", prompt),
        ("graph-questions.jsonl", lambda row: question_row(tasks[row["id"]].row or {})),
    ):
        for name in filter(subject.files.__contains__, (table, f"reviewed-{table}")):
            with subject.reading(name):
                subject.follows(name, list(map(build, subject.document(name).value)), _ROWS)
                subject.record(f"the prompts in {name}")


def _check_project(subject: ResultToVerify, exported: Catalog, source: Catalog) -> None:
    """Compares the export's project with the catalog's, since bindings do not cover imported files."""
    if project_files_of(exported):
        files = {f"{EXPORT_PROJECT}/{path}": data for path, data in project_files_of(source).items()}
        subject.rebuilt(files, "the catalog's project")
        subject.follows(MANIFEST, {"folder_dependencies": folder_dependencies(source)}, "the catalog")
    elif "context_sha256" in subject.fields(MANIFEST):
        contexts = {id: core.context_sha256 for id, core in source.cores.items() if core.context_sha256}
        subject.follows(MANIFEST, {"context_sha256": contexts}, "the files that the catalog imports")


def _check_against(subject: ResultToVerify, exported: Catalog, source: Catalog) -> None:
    rows = {
        EXPORT_ROWS: [core.row for core in source.cores.values()],
        REFERENCES: [task.row for task in graph_tasks(source).values() if task.row],
    }
    for name, some in rows.items():
        subject.require(name)
        subject.follows(name, [pick(row, "id", "binding_sha256") for row in some], "the catalog")
    subject.follows(
        MANIFEST, {"name": source.name, "version": source.version, "split": source.split}, "the catalog"
    )
    if (source.config, source.wording) != (exported.config, exported.wording):
        subject.problems.append(Problem("has other settings or wording than the catalog", CONFIG))
    if not subject.problems:
        _check_project(subject, exported, source)
    subject.record("that the export's cores and graph tasks are those of the catalog")


def check_export(subject: ResultToVerify) -> None:
    if EXPORT_ROWS not in subject.files or MANIFEST not in subject.files or subject.problems:
        return
    subject.main = MANIFEST
    catalog = load_catalog(Tree.of(subject.files, MemoryObjects()))
    admission.require_still_public(catalog, admission.core_subjects(catalog).values())
    subject.record(f"the bindings of {counted(len(catalog.cores), 'core')}")
    subject.covers_whole(EXPORT_ROWS)
    if "context_sha256" in subject.fields(MANIFEST):
        _check_by_building(subject, catalog)
    else:
        _check_prompts_alone(subject, catalog)
    if source := subject.source(Catalog):
        _check_against(subject, catalog, source)
