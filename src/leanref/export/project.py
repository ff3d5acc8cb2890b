"""Chooses the part of the Lake project that an export needs for grading, leaving out the proofs if it can."""

import json
import posixpath
from collections.abc import Iterator, Mapping
from pathlib import Path

from leanref.catalog.config import restriction
from leanref.catalog.exported import STUB, folder_of_project
from leanref.catalog.model import Catalog
from leanref.catalog.schema import EXPORT_MANIFEST, ExportManifest
from leanref.export.leaks import proofs_in_texts
from leanref.files.reading import read_json
from leanref.files.tree import is_safe_path, list_files
from leanref.lean.project.dependencies import PATH_PACKAGES, read_manifest
from leanref.lean.project.files import MANIFEST, TOOLCHAIN, Project
from leanref.lean.project.snapshot import project_files


def manifest_of(export: Catalog) -> ExportManifest:
    return read_json(export.tree[export.tree.in_folder(EXPORT_MANIFEST)], EXPORT_MANIFEST).parse(
        ExportManifest
    )


def _as_exported(project: Project, path: str) -> bytes:
    """A file's bytes for the export. A data file keeps its line ends, since Lean code can observe them."""
    is_data = not path.endswith(".lean") and path not in (project.lakefile, MANIFEST)
    return project.files[path] if is_data else project.text(path).encode()


def project_files_of(catalog: Catalog) -> dict[str, bytes]:
    """The project files that go into an export, by their paths in the project.

    A core's source file is cut down to its imports, unless some task imports it. It cannot be left out,
    because Lake needs the file to say which options the core's task has.
    """
    tree, project = catalog.tree, catalog.project
    if catalog.is_export:
        manifest = manifest_of(catalog)
        names = (name for name in manifest.files if tree.in_folder(name) in tree)
        return folder_of_project({name: tree[tree.in_folder(name)] for name in names}, manifest)
    if not (rows := [core.row for core in catalog.cores.values() if core.reference]):
        return {}
    modules = [*catalog.config.allowed_imports, *(name for row in rows for name in row["imports"])]
    paths = [*project.configuration_files, *project.files_behind(modules), *[MANIFEST] * (MANIFEST in tree)]
    paths += (
        name for row in rows for name in project.data_named_in(row["lean_reference"], row["source_file"])
    )
    stubs = {row["source_file"]: f"{project.header(row['source_file'])}{STUB}".encode() for row in rows}
    whole = {path: _as_exported(project, path) for path in paths}
    return stubs | whole | {TOOLCHAIN: f"{project.toolchain}\n".encode()}


def folder_dependencies(catalog: Catalog) -> dict[str, str]:
    """The hash of each dependency that is a folder, by the dependency's name."""
    if catalog.is_export:
        return manifest_of(catalog).folder_dependencies
    return dict(json.loads(catalog.tree.get(PATH_PACKAGES, b"{}")))


def dependency_files(catalog: Catalog, root: Path) -> Iterator[tuple[str, dict[str, bytes]]]:
    """Yields the name of each dependency that is a folder, with its sources by their paths from `root`.

    The sources are left out if the project should not publish them: if the folder is outside the project,
    hidden or restricted.
    """
    for package in (one for one in read_manifest(catalog.tree).packages if one.dir):
        folder, files = posixpath.normpath(package.dir or ""), {}
        if is_safe_path(folder) and "/." not in f"/{folder}":
            sources = [
                name for name in list_files(root / folder) if name.endswith((".lean", "lakefile.toml"))
            ]
            found = project_files(root / folder, sources)
            files = {f"{folder}/{name}": data for name, data in found.items() if name != PATH_PACKAGES}
        yield package.name, {} if any(restriction(catalog.config, path) for path in files) else files


def proofs_in(catalog: Catalog, files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For each of the project's `files` that holds reference proofs, the ids of those cores."""
    rows = [core.row for core in catalog.cores.values() if core.reference and not core.is_unproved]
    texts = {path: data.decode(errors="replace") for path, data in files.items() if path.endswith(".lean")}
    found = proofs_in_texts(rows, texts)
    for row in rows:
        if not texts.get(row["source_file"], STUB).endswith(STUB):
            found[row["source_file"]].add(row["id"])
    return {path: sorted(ids) for path, ids in sorted(found.items()) if ids}
