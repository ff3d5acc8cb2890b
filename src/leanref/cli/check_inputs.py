"""From what `leanref check` is told to check to its job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import is_catalog, snapshot_catalog
from leanref.cli.lean_inputs import snapshot_files
from leanref.errors import InputError
from leanref.files.tree import MemoryObjects, Tree
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.references import select_cores
from leanref.lean.project.files import find_project


@dataclass(frozen=True)
class Snapshot:
    request: CheckLean
    tree: Tree
    objects: MemoryObjects
    # The folder on disk that the tree's paths start from.
    root: Path


@dataclass(frozen=True)
class Selection:
    """One catalog, or Lean files and folders."""

    paths: Sequence[Path]
    project: Path | None
    only: list[str] | None
    # The request's other fields, such as its limits.
    options: Mapping[str, Any]

    @property
    def is_catalog(self) -> bool:
        return any(map(is_catalog, self.paths))

    def snapshot(self) -> Snapshot:
        objects, only = MemoryObjects(), self.only
        if self.is_catalog:
            if len(self.paths) > 1:
                raise InputError("a catalog is checked by itself; name one, or only .lean files and folders")
            tree = snapshot_catalog(self.paths[0], objects, self.project)
            select_cores(load_catalog(tree), only)  # A misspelt id is refused before a baseline is checked.
            root = self.project or find_project(self.paths[0]) or self.paths[0]
            return Snapshot(CheckLean(catalog=tree.save(), only=only, **self.options), tree, objects, root)
        tree, root, names = snapshot_files(self.paths, self.project, objects)
        if unknown := set(only or ()).difference(names):
            raise InputError(f"--only names no file of those given: {', '.join(sorted(unknown))}")
        chosen = list(dict.fromkeys(only or names))
        return Snapshot(CheckLean(project=tree.save(), paths=chosen, **self.options), tree, objects, root)
