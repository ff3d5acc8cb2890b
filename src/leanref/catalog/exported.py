"""The cores of an export. Nothing is extracted again: each row proves itself by its binding."""

from collections.abc import Iterator

from leanref.catalog.materialise import binding_of
from leanref.catalog.model import Core, Origin, Reference
from leanref.catalog.schema import EXPORT_MANIFEST, FIXED_CANDIDATE, ExportedRow, ExportManifest
from leanref.catalog.validate import Entry
from leanref.errors import InputError, Problem
from leanref.files.hashing import sha256_lf
from leanref.files.tree import Tree
from leanref.lean.project.files import Project
from leanref.syntax.scanner import THEOREMS, Source


def altered_files(tree: Tree, manifest: ExportManifest) -> Iterator[Problem]:
    for name, digest in manifest.files.items():
        path = tree.in_folder(name)
        if path in tree and tree.hashes[path] != digest and not _only_saved_again(tree, path, digest):
            yield Problem(f"does not have the hash that {EXPORT_MANIFEST} records; export it again", name)


def _only_saved_again(tree: Tree, path: str, digest: str) -> bool:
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


def _origins(entry: Entry, row: ExportedRow, project: Project, target_line: int) -> tuple[Origin, ...]:
    """The target's lines are the source's where the project still has them there."""
    lines = row.lean_reference.removesuffix("\n").split("\n")
    origins = [Origin(entry.document.name, entry.document.line, None)] * len(lines)
    if row.source_file in project.files and row.source_line > 0:
        written = project.text(row.source_file).split("\n")[row.source_line - 1 :]
        for index, (ours, theirs) in enumerate(zip(lines[target_line - 1 :], written, strict=False)):
            if theirs.endswith(ours.removeprefix("example")):
                origin = Origin(row.source_file, row.source_line + index, len(theirs) - len(ours))
                origins[target_line - 1 + index] = origin
    return tuple(origins)
