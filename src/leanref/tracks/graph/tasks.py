"""Gathers all the graph tasks of a source catalog or an export."""

from collections.abc import Mapping
from typing import Any

from leanref.catalog.model import Catalog
from leanref.errors import Problem
from leanref.files.fields import Problems
from leanref.files.sealing import read_sealed
from leanref.tracks.graph.compiled import compiled_tasks
from leanref.tracks.graph.rows import REFERENCES, GraphTask, read_references
from leanref.tracks.graph.scanned import scanned_tasks
from leanref.tracks.graph.slices import read_slices


def graph_tasks(
    catalog: Catalog, snapshots: Mapping[str, Mapping[str, Any]] | None = None
) -> dict[str, GraphTask]:
    """A catalog's graph tasks, by id. `snapshots`, by file name, take the place of the catalog's own."""
    if catalog.is_export:
        return read_references(read_sealed(catalog.tree, REFERENCES) or b"", REFERENCES)
    problems, found = Problems(), []
    with problems.collect():
        found += scanned_tasks(catalog)
    with problems.collect():
        for part in read_slices(catalog):
            found += compiled_tasks(part, (snapshots or {}).get(part.snapshot_name) or part.stored())
    # Ids name folders in an export, and some file systems ignore case.
    taken = {id.lower() for id in catalog.cores}
    for task in found:
        if task.id.lower() in taken:
            problems.append(Problem(f"duplicate id {task.id!r}: a core or another graph task has it"))
        taken.add(task.id.lower())
    problems.refuse()
    return {task.id: task for task in found}
