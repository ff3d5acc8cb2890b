"""Turns the catalog or files that the user selects into a `check-lean` job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog
from leanref.catalog.snapshot import is_catalog, snapshot_catalog
from leanref.errors import InputError
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.references import select_cores
from leanref.jobs.view import view
from leanref.workflows.inputs import open_catalog, root_of, snapshot_files
from leanref.workflows.running import Runner, Work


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

    def work(self, **more: Any) -> Work:
        """The job that checks this selection. `more` overrides fields of its request."""
        objects, only = MemoryObjects(), self.only
        if self.is_catalog:
            if len(self.paths) > 1:
                raise InputError("a catalog is checked by itself; name one, or only .lean files and folders")
            tree = snapshot_catalog(self.paths[0], objects, self.project)
            select_cores(load_catalog(tree), only)  # A misspelt id is refused before a baseline is checked.
            request = CheckLean(catalog=tree.save(), only=only, **{**self.options, **more})
            return Work(request, objects, root_of(self.paths[0], self.project))
        tree, root, names = snapshot_files(self.paths, self.project, objects)
        if unknown := set(only or ()).difference(names):
            raise InputError(f"--only names no file of those given: {', '.join(sorted(unknown))}")
        chosen = list(dict.fromkeys(only or names))
        return Work(CheckLean(project=tree.save(), paths=chosen, **{**self.options, **more}), objects, root)

    def ids(self) -> list[str]:
        """The id of every item that could be checked, whatever `only` says."""
        if self.is_catalog:
            return [core.id for core in select_cores(open_catalog(self.paths[0], self.project), None)]
        return snapshot_files(self.paths, self.project, MemoryObjects())[2]


def checked_items(
    catalog: Catalog, folder: Path, runner: Runner, title: str, only: list[str] | None = None
) -> dict[str, dict[str, Any]]:
    """Checks a catalog on this machine, and returns the items by id.

    It runs the same job as `leanref check`, so the two share cached verdicts.
    """
    request, objects = CheckLean(catalog=catalog.tree.save(), only=only), catalog.tree.objects
    assert isinstance(objects, MemoryObjects)
    result = runner.run_here(Work(request, objects, root_of(folder)), title)
    return {item["id"]: item for item in view(result)["items"]}


def first_error(item: Mapping[str, Any]) -> str:
    errors = (found["message"].strip() for found in item["diagnostics"] if found["severity"] == "error")
    first_line = next(errors, item["verdict"]).partition("\n")[0]
    return f"{item['reason']}: {first_line}"
