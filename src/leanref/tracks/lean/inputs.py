"""Computes the hashes that a run records of each task, so it can be compared with a catalog without Lean."""

from functools import cache

from leanref.catalog.model import Catalog
from leanref.files.hashing import json_line, sha256
from leanref.lean.project.named import pins_of


class TaskHashes:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._pins = catalog, pins_of(catalog.project)
        self._imports_sha256, self.of = cache(self._hash_imports), cache(self._of)

    def _hash_imports(self, modules: tuple[str, ...], data: tuple[str, ...]) -> str:
        project = self._catalog.project
        return sha256(json_line([project.hashes([*project.files_behind(modules), *data]), self._pins]))

    def _of(self, task: str) -> dict[str, str]:
        row = self._catalog.cores[task].row
        data = self._catalog.project.data_named_in(row["lean_task"], row["source_file"])
        return {
            "binding_sha256": row["binding_sha256"],
            "target_sha256": sha256(row["lean_task"]),
            "imports_sha256": self._imports_sha256(tuple(row["imports"]), data),
        }
