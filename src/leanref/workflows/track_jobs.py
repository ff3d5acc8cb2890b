"""Turns a user's files into the jobs of the tracks without Lean.

In each function, `paths` has the user's files, keyed by the request's fields.
"""

from pathlib import Path
from typing import Any

from leanref.catalog.snapshot import is_catalog, snapshot_catalog
from leanref.errors import InputError, Problem
from leanref.export.judgment import find_leaks, seen_by_a_model
from leanref.files.reading import read_file
from leanref.files.sealing import MANIFEST
from leanref.files.tree import MemoryObjects, Objects, Tree, list_files, read_files
from leanref.jobs.kinds.graph_grade import GraphGradeRequest
from leanref.jobs.kinds.judgment_grade import JudgmentGradeRequest
from leanref.jobs.kinds.prose_freeze import ProseFreezeRequest
from leanref.jobs.kinds.prose_score import ProseScoreRequest
from leanref.tracks.graph.rows import REFERENCES
from leanref.tracks.judgment.reference import REFERENCE
from leanref.tracks.prose.attachments import name_problems
from leanref.tracks.prose.freeze import PLAN_FILE, planned_metadata
from leanref.tracks.prose.frozen import read_frozen_folder
from leanref.workflows.inputs import naming, put_files
from leanref.workflows.running import Work


def _graph_tree(path: Path, objects: Objects) -> Tree:
    if path.is_file() and path.suffix == ".jsonl":
        return Tree.of({REFERENCES: read_file(path)}, objects)
    if not is_catalog(path) and (path / REFERENCES).is_file():
        return Tree.of(read_files(path, [n for n in (REFERENCES, MANIFEST) if (path / n).is_file()]), objects)
    return snapshot_catalog(path, objects)


def graph_work(catalog: Path, self_test: bool, **paths: Path | None) -> Work:
    objects = MemoryObjects()
    hashes = {**put_files(objects, **paths), "catalog": _graph_tree(catalog, objects).save()}
    return Work(GraphGradeRequest.model_validate({**hashes, "self_test": self_test}), objects, paths=paths)


def _attachments(paths: list[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        name = path.resolve().name if path.name in ("", "..") else path.name
        files = (
            {f"{name}/{inner}": path / inner for inner in list_files(path)} if path.is_dir() else {name: path}
        )
        if any(other.partition("/")[0] == name for other in found):
            raise InputError(Problem("has the name of another attachment; rename one", str(path)))
        found |= files
    if problems := name_problems(found):
        raise InputError(map(Problem, problems))
    return found


def freeze_work(
    catalog: Path,
    paths: dict[str, Path | None],
    plan_sha256: str | None,
    attach: list[Path],
    allow_empty: bool,
) -> Work:
    attached, objects = _attachments(attach), MemoryObjects()
    if (plan := paths["plan"]) and plan.is_dir():
        paths = {**paths, "plan": plan / PLAN_FILE}
    fields: dict[str, Any] = put_files(objects, **paths)
    if plan_sha256 and not paths["run_metadata"]:
        paths = {**paths, "run_metadata": paths["plan"]}
        with naming(**paths):
            fields["run_metadata"] = objects.put(planned_metadata(objects.get(fields["plan"]), plan_sha256))
    fields["catalog"] = snapshot_catalog(catalog, objects).save()
    fields["attachments"] = {name: objects.put(read_file(path)) for name, path in attached.items()}
    return Work(
        ProseFreezeRequest(**fields, plan_sha256=plan_sha256, allow_empty=allow_empty), objects, paths=paths
    )


def prose_score_work(packet: Path, **paths: Path | None) -> Work:
    objects = MemoryObjects()
    hashes = {"packet": Tree.of(read_frozen_folder(packet), objects).save(), **put_files(objects, **paths)}
    return Work(ProseScoreRequest.model_validate(hashes), objects, paths=paths)


def _reference_of(folder: Path) -> Path:
    if not (folder / REFERENCE).is_file():
        cure = "make one with `leanref judgment export`"
        raise InputError(Problem(f"is not a judgment export: it has no {REFERENCE}; {cure}", str(folder)))
    return folder / REFERENCE


def judgment_work(export: Path, **paths: Path) -> Work:
    objects, paths = MemoryObjects(), {"reference": _reference_of(export), **paths}
    return Work(JudgmentGradeRequest.model_validate(put_files(objects, **paths)), objects, paths=paths)


def leaks_in_export(folder: Path) -> tuple[list[str], list[Problem]]:
    """The files of a judgment export that a model sees, and the verdicts that they give away."""
    reference = _reference_of(folder).name
    # Hidden files are included, since a model can read them.
    paths = (
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    )
    seen = sorted(filter(seen_by_a_model, paths))
    return seen, find_leaks(read_files(folder, [reference, *seen]))
