"""Loads the cores of an export. Nothing is extracted again: each row is checked against its binding."""

import posixpath
from collections.abc import Iterator, Mapping

from pydantic import RootModel

from leanref.catalog.materialise import binding_of
from leanref.catalog.model import Core, ExportedMeaning, LineOrigin, Reference
from leanref.catalog.schema import (
    EXPORT_MANIFEST,
    EXPORT_MEANINGS,
    EXPORT_PROJECT,
    FIXED_CANDIDATE,
    ExportedRow,
    ExportManifest,
)
from leanref.catalog.validate import Entry
from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256_lf
from leanref.files.reading import read_json
from leanref.files.sealing import read_sealed
from leanref.files.tree import Tree
from leanref.lean.project.dependencies import PATH_PACKAGES, read_manifest
from leanref.lean.project.files import Project
from leanref.syntax.scanner import THEOREMS, Source

# In an export's project, a file that holds reference proofs is cut down to its imports and this line.
STUB = "-- The rest of this file is left out, since it holds reference proofs.\n"


def is_stub(project: Project, path: str) -> bool:
    return path in project.files and project.text(path).endswith(STUB)


def exported_meanings(tree: Tree) -> dict[str, ExportedMeaning]:
    data = read_sealed(tree, EXPORT_MEANINGS)
    return read_json(data, EXPORT_MEANINGS).parse(RootModel[dict[str, ExportedMeaning]]).root if data else {}


def folder_of_project(files: Mapping[str, bytes], manifest: ExportManifest) -> dict[str, bytes]:
    """The files of an export's Lake project, by their paths within that project. An older export has none."""
    listed = [name for name in manifest.files if name.startswith(f"{EXPORT_PROJECT}/")]
    if missing := [name for name in listed if name not in files]:
        raise InputError(Problem(f"is listed in {EXPORT_MANIFEST} but is missing", name) for name in missing)
    return {name.partition("/")[2]: files[name] for name in listed}


def exported_project(files: Mapping[str, bytes], manifest: ExportManifest) -> dict[str, bytes]:
    """An export's project as a job gets it: a dependency that is a folder is replaced by its hash."""
    project = folder_of_project(files, manifest)
    folders = tuple(f"{posixpath.normpath(one.dir)}/" for one in read_manifest(project).packages if one.dir)
    own = {path: data for path, data in project.items() if not path.startswith(folders)}
    return own | (
        {PATH_PACKAGES: pretty(manifest.folder_dependencies)} if manifest.folder_dependencies else {}
    )


def altered_files(tree: Tree, manifest: ExportManifest) -> Iterator[Problem]:
    for name, digest in manifest.files.items():
        path = tree.in_folder(name)
        if path in tree and tree.hashes[path] != digest and not _differs_only_in_encoding(tree, path, digest):
            yield Problem(f"does not have the hash that {EXPORT_MANIFEST} records; export it again", name)


def _differs_only_in_encoding(tree: Tree, path: str, digest: str) -> bool:
    try:
        return sha256_lf(tree.text(path)) == digest
    except InputError:
        return False


def exported_core(entry: Entry, row: ExportedRow, project: Project, context_sha256: str | None) -> Core:
    if binding_of(entry.value) != row.binding_sha256:
        raise InputError(entry.problem("does not match its binding_sha256; it was changed after the export"))
    if not row.lean_enabled:
        return Core(row.id, entry.value, False, context_sha256=context_sha256)
    if (line := _target_line(row)) is None:
        failure = entry.problem("lean_reference does not hold the statement that lean_task ends with")
        return Core(row.id, entry.value, True, failure=failure)
    origins = _origins(entry, row, project, line)
    compares = row.compare_with_source and entry.value.get(FIXED_CANDIDATE) != row.id
    reference = Reference(row.lean_reference, origins, line, compares)
    return Core(row.id, entry.value, True, reference, context_sha256=context_sha256)


def _target_line(row: ExportedRow) -> int | None:
    task, reference = Source(row.lean_task), Source(row.lean_reference)
    if not task.commands or task.commands[-1].keyword not in {"example", *THEOREMS}:
        return None
    signature = task.masked[task.commands[-1].keyword_start :].rpartition(":=")[0].rstrip()
    for command in reversed(reference.commands):
        if signature and reference.masked.startswith(signature, command.keyword_start):
            return reference.line_of(command.keyword_start)
    return None


def _origins(entry: Entry, row: ExportedRow, project: Project, target_line: int) -> tuple[LineOrigin, ...]:
    """Where each line of the reference comes from.

    A line of the target points to the source file if that still has it. Any other points to the export's row.
    """
    lines = row.lean_reference.removesuffix("\n").split("\n")
    origins = [LineOrigin(entry.document.name, entry.document.line, None)] * len(lines)
    if row.source_file in project.files and row.source_line > 0:
        written = project.text(row.source_file).split("\n")[row.source_line - 1 :]
        for index, (ours, theirs) in enumerate(zip(lines[target_line - 1 :], written, strict=False)):
            if theirs.endswith(ours.removeprefix("example")):
                origin = LineOrigin(row.source_file, row.source_line + index, len(theirs) - len(ours))
                origins[target_line - 1 + index] = origin
    return tuple(origins)
