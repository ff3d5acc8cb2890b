"""Reads the paths that a user names into the files and trees that a job is given."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leanref.catalog.config import read_config
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog, Config
from leanref.catalog.schema import CONFIG
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.files.reading import read_file
from leanref.files.tree import MemoryObjects, Objects, Tree, is_safe_path, list_files
from leanref.lean.project.files import LAKEFILES, find_project
from leanref.lean.project.snapshot import project_files


def require_project(path: Path) -> Path:
    """The Lake project that a path lies in."""
    if root := find_project(path) if path.exists() else None:
        return root
    cause = f"has no {' or '.join(LAKEFILES)} at or above it" if path.exists() else "does not exist"
    raise InputError(Problem(cause, str(path)))


def _lean_files(path: Path) -> list[Path]:
    if path.is_dir():
        names = [name for name in list_files(path) if name.lower().endswith(".lean")]
        if files := [path.resolve() / name for name in names if Path(name).name not in LAKEFILES]:
            return files
        raise InputError(Problem("holds neither a cores.json nor any .lean file", str(path)))
    if not path.is_file():
        raise InputError(Problem("does not exist", str(path)))
    if path.suffix.lower() != ".lean":
        raise InputError(Problem("is not a .lean file; for a catalog, name its folder", str(path)))
    return [path.parent.resolve() / path.name]


def snapshot_files(
    paths: Sequence[Path], project: Path | None, objects: Objects
) -> tuple[Tree, Path, list[str]]:
    """The tree that some files need, its root on disk, and the files' paths in it."""
    files = list(dict.fromkeys(file for path in paths for file in _lean_files(path)))
    if project and find_project(project) != project.resolve():
        raise InputError(Problem(f"is not a Lake project: it has no {' or '.join(LAKEFILES)}", str(project)))
    roots = {project.resolve()} if project else set(map(find_project, {file.parent for file in files}))
    if len(roots) > 1:
        names = ", ".join(sorted(str(root or "none") for root in roots))
        raise InputError(f"the files belong to different Lake projects ({names}); check each by itself")
    named = [path.resolve() if path.is_dir() else path.parent.resolve() for path in paths]
    root = roots.pop() or Path(os.path.commonpath(named))
    relative = [Path(os.path.relpath(file, root)).as_posix() for file in files]
    found = project_files(root, [*relative, CONFIG])
    for file, name in zip(files, relative, strict=True):
        if name not in found:
            cause = "is not a regular file" if is_safe_path(name) else f"has no plain path inside {root}"
            raise InputError(Problem(cause, str(file)))
    return Tree.of(found, objects), root, relative


def name_of(file: Path) -> str:
    """What a result calls a file. Its folder is left out, so that the result is the same from anywhere."""
    return os.fsencode(file.name).decode(errors="replace")


def open_catalog(folder: Path, project: Path | None = None) -> Catalog:
    return load_catalog(snapshot_catalog(folder, MemoryObjects(), project))


def put_files(objects: Objects, **paths: Path | None) -> dict[str, str]:
    """Stores each file that is given, and returns its hash under the same name."""
    problems, hashes = Problems(), {}
    for field, path in paths.items():
        if path:
            with problems.collect():
                hashes[field] = objects.put(read_file(path))
    problems.refuse()
    return hashes


@contextmanager
def naming(**paths: Path | None) -> Iterator[None]:
    """Rewrites an `InputError` to name the user's paths. A job knows its inputs only by field name."""
    names = {field: str(path) for field, path in paths.items() if path}
    try:
        yield
    except InputError as error:
        problems = (replace(p, file=names.get(p.file or "", p.file)) for p in error.problems)
        raise type(error)(problems) from None


def open_source_catalog(folder: Path, cure: str) -> Catalog:
    """Opens a catalog for a command that writes into it. An export is refused, with `cure` as the advice."""
    if (catalog := open_catalog(folder)).is_export:
        raise InputError(Problem(f"is an export, {cure}", str(folder)))
    return catalog


def root_of(folder: Path, project: Path | None = None) -> Path:
    """The folder that the paths of a snapshot of `folder` start from."""
    return project or find_project(folder) or folder


def config_in(folder: Path) -> Config:
    file = folder / CONFIG
    return read_config(read_file(file), str(file))[0] if file.is_file() else Config()
