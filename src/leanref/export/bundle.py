"""Builds a catalog's export: prompts and reference answers in separate files, all under one manifest."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leanref.catalog import admission
from leanref.catalog.config import read_config
from leanref.catalog.model import Catalog, ExportedMeaning
from leanref.catalog.open_problems import open_problems
from leanref.catalog.prompts import prompt_row
from leanref.catalog.schema import (
    CONFIG,
    CURRICULUM,
    EXPORT_MEANINGS,
    EXPORT_PROJECT,
    EXPORT_ROWS,
    LEAN_TRACK,
    PROSE_TRACK,
)
from leanref.catalog.validate import is_lean_only
from leanref.errors import InputError
from leanref.export import harbor
from leanref.export.archive import zip_files
from leanref.export.harbor_lean import lean_files
from leanref.export.harbor_problems import catalog_tasks
from leanref.export.leaks import require_no_leaks
from leanref.export.project import folder_dependencies, project_files_of, proofs_in
from leanref.export.tasks import harbor_task, task_files
from leanref.files.fields import Problems
from leanref.files.hashing import jsonl, lf, pretty
from leanref.files.reading import read_json
from leanref.files.sealing import MANIFEST, seal
from leanref.lean.project.files import MANIFEST as LAKE_MANIFEST
from leanref.scoring.totals import POOLING
from leanref.tracks.graph import admission as graph_admission
from leanref.tracks.graph import rules
from leanref.tracks.graph.rows import REFERENCES, question_row
from leanref.tracks.graph.rows import TRACK as GRAPH_TRACK
from leanref.tracks.graph.slices import Constants, read_slices
from leanref.tracks.graph.tasks import graph_tasks
from leanref.tracks.metadata import PLACEHOLDER, example_metadata

NOTICES = ("LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE", "NOTICE.md", "LICENSE_SCOPE.md")

Row = Mapping[str, Any]

_PROMPT_ONLY = re.compile(
    r"(reviewed-)?(graph-)?questions\.jsonl|task-index\.json|(tasks|examples|agent-tasks\.zip)/.*|lean/.*-task\.lean\.txt"
)
_HARBOR_FOLDER, _HARBOR_ZIP = "harbor", "harbor-graph-tasks.zip"
_PROVISIONAL = (
    "Levels are provisional labels given by the authors. They were not calibrated against any model."
)
_GUIDE = f"""\
# {{name}} {{version}}

The split is `{{split}}`. This export is no hidden test. {_PROVISIONAL}
{POOLING}

Give a model only `*questions.jsonl`, `tasks/`, `agent-tasks.zip` and `lean/*-task.lean.txt`.
Other files can hold answers.
`reviewed-*`, `tasks/` and the archives have admitted items only. `examples/` has run metadata to fill in.
`leanref verify` on this folder checks every file against `manifest.json`.
"""
_GUIDE_TO_PROJECT = """
`project/` is the Lake project in which the Lean tasks are stated and graded. {proofs}
If it has dependencies, run `leanref env project` once. `leanref grade-lean --catalog .` needs nothing else.
"""


@dataclass(frozen=True)
class ExportOptions:
    # The base image of Harbor tasks; None to write none.
    harbor_image: str | None = None
    # Whether to write Lean tasks for Harbor too, and the tag of the image that those tasks use.
    harbor_lean: bool = True
    harbor_tag: str | None = None
    # The Harbor scripts to use when a stored export is built again. By default, the current ones are used.
    harbor_scripts: Mapping[str, bytes] | None = None
    # Licence files by name.
    notices: Mapping[str, bytes] | None = None
    # Rows of earlier exports, each with its file's name. An item that was public there has to stay public.
    earlier: Sequence[tuple[str, Row]] = ()
    # Turned off when a stored export is built again: it passed the search of its own release, and the current
    # search may be stricter.
    search_for_leaks: bool = True
    # The meaning of each task, as Lean computed it. Not needed if the catalog is itself an export.
    meanings: Mapping[str, ExportedMeaning] = field(default_factory=dict)
    # The sources of the dependencies that are folders, by their paths in the project.
    dependencies: Mapping[str, bytes] = field(default_factory=dict)


def is_prompt_only(name: str) -> bool:
    folder, _, rest = name.partition("/")
    if folder in (_HARBOR_FOLDER, _HARBOR_ZIP):
        return harbor.is_within_agents_reach(rest)
    return _PROMPT_ONLY.fullmatch(name) is not None


def _prompts(catalog: Catalog) -> list[Row]:
    problems = Problems()
    prompts: list[Row] = []
    for core in catalog.cores.values():
        with problems.collect():
            tracks = [] if is_lean_only(core.row) else [PROSE_TRACK]
            tracks += [LEAN_TRACK] if core.lean_enabled else []
            prompts += [prompt_row(catalog, core, track) for track in tracks]
    problems.refuse()
    return prompts


def _snapshots(catalog: Catalog, constants: Constants) -> dict[str, Row]:
    if catalog.is_export:
        tree = catalog.tree
        names = (path.removeprefix(tree.in_folder("")) for path in tree)
        kept = (name for name in names if re.fullmatch(r"compiled-[^/]+-graph\.json", name))
        return {name: read_json(tree[tree.in_folder(name)], name).value for name in kept}
    stored = [(part, part.stored()) for part in read_slices(catalog)]
    return {part.snapshot_name: part.compile(constants) if isinstance(s, str) else s for part, s in stored}


def _settings_files(catalog: Catalog) -> dict[str, bytes]:
    """The files of settings that grading from the export needs: the axioms, the limits and the wording."""
    tree = catalog.tree
    wording = read_config(tree.get(tree.in_folder(CONFIG)), CONFIG)[1]
    paths = {name: tree.in_folder(name) for name in (CONFIG, CURRICULUM, wording) if name}
    return {name: lf(tree.text(path)).encode() for name, path in paths.items() if path in tree}


def _lean_files(cores: Iterable[Row]) -> dict[str, bytes]:
    endings = {
        "lean_task": "task.lean.txt",
        "lean_reference": "reference.lean",
        "support_lean_source": "support.lean",
    }
    return {
        f"lean/{core['id']}-{ending}": core[name].encode()
        for core in cores
        for name, ending in endings.items()
        if core.get(name)
    }


def _for_grading(catalog: Catalog, options: ExportOptions) -> tuple[dict[str, bytes], dict[str, Any], str]:
    """The files with which Lean tasks are graded, and what the manifest and the guide say of them."""
    if not (project := project_files_of(catalog) | dict(options.dependencies)):
        return {}, {}, ""
    files = {f"{EXPORT_PROJECT}/{path}": data for path, data in project.items()}
    if meanings := options.meanings or catalog.meanings:
        files[EXPORT_MEANINGS] = pretty({id: one.model_dump() for id, one in meanings.items()})
    fields = {
        "meaning_sha256": {id: one.meaning_sha256 for id, one in meanings.items()},
        "open_problems": sorted(open_problems(catalog)),
        "folder_dependencies": folder_dependencies(catalog),
        "proofs_in_project": (proofs := proofs_in(catalog, project)),
    }
    said = f"These of its files hold reference proofs: {', '.join(proofs)}." if proofs else ""
    return files, fields, _GUIDE_TO_PROJECT.format(proofs=said or "It holds no reference proof.")


def _examples(admitted: Sequence[Row]) -> dict[str, bytes]:
    def questions(track: str) -> bytes:
        metadata = example_metadata(
            track=track,
            prompt_profile="catalog-question",
            retrieval_profile=f"{PLACEHOLDER}_closed-book_OR_open-library_OR_given-source-packet",
            decoding={},
            task_ids=[prompt["id"] for prompt in admitted if prompt["track"] == track],
        )
        return pretty(metadata)

    return {
        "examples/prose-run.json": questions(PROSE_TRACK),
        "examples/lean-run.json": questions(LEAN_TRACK),
        "examples/graph-run.json": pretty(example_metadata(prompt_profile="given-snapshot")),
    }


def _training_pairs(prompts: Iterable[Row], references: Mapping[str, Row]) -> bytes:
    fields = {PROSE_TRACK: "steps", LEAN_TRACK: "lean_reference", GRAPH_TRACK: "answer"}
    return jsonl(
        {"prompt": prompt, "answer": references[prompt["id"]][fields[prompt["track"]]]} for prompt in prompts
    )


def _coverage(prompts: Sequence[Row]) -> dict[str, Any]:
    def counts(rows: list[Row]) -> dict[str, Any]:
        return {
            "by_family": Counter(row["family"] for row in rows),
            "by_provisional_level": Counter(row["level"] for row in rows),
            "by_library_domain": Counter(domain for row in rows for domain in row.get("library_domains", [])),
        }

    tracks = {
        track: counts([p for p in prompts if p["track"] == track]) for track in {p["track"] for p in prompts}
    }
    return {"schema_version": 1, "tracks": tracks, "difficulty_calibrated": False, "difficulty": _PROVISIONAL}


def _harbor_files(
    catalog: Catalog, rows: list[Row], runtime: harbor.Runtime, notices: Mapping[str, bytes]
) -> dict[str, bytes]:
    files = harbor.dataset_files(map(harbor_task, rows), catalog.name, runtime, notices)
    return {
        _HARBOR_ZIP: zip_files(files),
        **{f"{_HARBOR_FOLDER}/{name}": data for name, data in files.items()},
    }


def _identity(catalog: Catalog) -> dict[str, Any]:
    project = catalog.project
    pins = project.sha256_lf(LAKE_MANIFEST) if LAKE_MANIFEST in project.files else None
    if catalog.is_export:
        pins = read_json(catalog.tree[catalog.tree.in_folder(MANIFEST)], MANIFEST).value.get(
            "mathlib_manifest_sha256_lf"
        )
    return {
        "export_format_version": 1,
        "name": catalog.name,
        "version": catalog.version,
        "split": catalog.split,
        "author": catalog.author,
        "toolchain": project.toolchain,
        "mathlib_manifest_sha256_lf": pins,
        "context_sha256": {
            id: core.context_sha256 for id, core in catalog.cores.items() if core.context_sha256
        },
        "hidden_test": False,
        "difficulty_calibrated": False,
        "difficulty": _PROVISIONAL,
    }


def export_files(catalog: Catalog, constants: Constants, options: ExportOptions) -> dict[str, bytes]:
    """All the files of a catalog's export, by path.

    `constants` runs Lean, and is called only for a compiled slice that has no current snapshot.
    """
    prompts = _prompts(catalog)
    snapshots = _snapshots(catalog, constants)
    tasks = graph_tasks(catalog, snapshots)
    subjects = admission.core_subjects(catalog) | graph_admission.graph_subjects(catalog, tasks)
    admission.require_still_public(catalog, subjects.values(), options.earlier)

    cores = [core.row for core in catalog.cores.values()]
    graph_rows = [task.row for task in tasks.values() if task.row]
    graph_prompts: list[Row] = [question_row(row) for row in graph_rows]
    core_states = admission.core_statuses(catalog)
    graph_states = graph_admission.graph_statuses(catalog, tasks)
    admitted_ids = {id for id, status in (core_states | graph_states).items() if status.admitted}

    def admitted(rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if row["id"] in admitted_ids]

    tables = {
        EXPORT_ROWS: cores,
        "questions.jsonl": prompts,
        REFERENCES: graph_rows,
        "graph-questions.jsonl": graph_prompts,
    }
    every_prompt, notices = [*prompts, *graph_prompts], dict(options.notices or {})
    agent_files = task_files(admitted(every_prompt))
    grading_files, grading_fields, about_project = _for_grading(catalog, options)
    guide = _GUIDE.format(name=catalog.name, version=catalog.version, split=catalog.split) + about_project
    files = {
        **_settings_files(catalog),
        **notices,
        **{name: jsonl(rows) for name, rows in tables.items()},
        **{f"reviewed-{name}": jsonl(admitted(rows)) for name, rows in tables.items()},
        **{name: pretty(snapshot) for name, snapshot in snapshots.items()},
        **_lean_files(cores),
        **_examples(admitted(prompts)),
        **agent_files,
        "agent-tasks.zip": zip_files(agent_files | notices),
        "training-pairs.jsonl": _training_pairs(
            admitted(every_prompt), {row["id"]: row for row in cores + graph_rows}
        ),
        admission.SUMMARY: pretty(admission.summary(catalog, core_states)),
        graph_admission.SUMMARY: pretty(graph_admission.summary(graph_states)),
        "coverage.json": pretty(_coverage(every_prompt)),
        "README.md": guide.encode(),
    }
    has_lean_tasks = any(prompt["track"] == LEAN_TRACK for prompt in admitted(prompts))
    if options.harbor_image and not (admitted(graph_rows) or has_lean_tasks):
        raise InputError(
            "--harbor exports admitted graph and Lean tasks, and there are none; see `leanref catalog status`"
        )
    if options.harbor_image and admitted(graph_rows):
        runtime = harbor.Runtime(
            options.harbor_image, options.harbor_scripts or harbor.current_scripts(rules)
        )
        files |= _harbor_files(catalog, admitted(graph_rows), runtime, notices)
    if options.search_for_leaks:
        reports = {review.file: catalog.tree[review.file] for review in admission.read_reviews(catalog)}
        require_no_leaks(files, is_prompt_only, cores, graph_rows, reports)
    counts = {
        "cores": len(cores),
        "qa_views": len(prompts),
        "graph_tasks": len(graph_rows),
        "track_counts": Counter(prompt["track"] for prompt in every_prompt),
        "editorial_accepted_cores": len(admitted(cores)),
        "editorial_accepted_graph_tasks": len(admitted(graph_rows)),
        "graph_evidence_kinds": sorted({str(row["context"].get("kind")) for row in graph_rows}),
    }
    files, fields = files | grading_files, _identity(catalog) | counts | grading_fields
    if options.harbor_image and options.harbor_lean and has_lean_tasks and grading_files:
        files |= lean_files(
            catalog_tasks(seal(files, fields), notices), options.harbor_image, options.harbor_tag
        )
    return seal(files, fields)
