"""Builds the tasks about the imports among some modules, which are read from their source without Lean."""

from collections.abc import Iterator, Mapping
from typing import Any

from leanref.catalog.model import Catalog
from leanref.catalog.reviews.model import author_of
from leanref.errors import Problem
from leanref.files.fields import Problems
from leanref.files.reading import Document, read_json
from leanref.tracks.graph.rows import GraphTask, reference_row
from leanref.tracks.graph.specs import SCANNED, ScannedSpec, ScannedTask, missing_sources, task_problems
from leanref.tracks.graph.wording import phrase


def _graph(catalog: Catalog, paths: list[str]) -> dict[str, Any]:
    project = catalog.project
    modules = {project.module_of(path): path for path in paths}
    edges = {(name, used) for name, path in modules.items() for used in project.header(path).modules}
    return {
        **phrase(catalog.wording, "scan.context"),
        "nodes": sorted(modules),
        "edges": [list(edge) for edge in sorted(edges) if edge[1] in modules],
        "source_sha256_lf": {path: project.sha256_lf(path) for path in paths},
    }


def _core_problems(
    document: Document, index: int, task: ScannedTask, core: Mapping[str, Any] | None
) -> Iterator[Problem]:
    if core is None:
        yield document.problem(f"{task.id}: unknown core {task.core_id!r}", ["tasks", index, "core_id"])
        return
    if task.family != core.get("family"):
        cause = f"family should be that of {task.core_id}, {core.get('family')!r}"
        yield document.problem(f"{task.id}: {cause}", ["tasks", index, "family"])
    if not set(task.library_domains) <= set(core.get("library_domains", [])):
        cause = f"library_domains should be among those of {task.core_id}"
        yield document.problem(f"{task.id}: {cause}", ["tasks", index, "library_domains"])


def scanned_operations(catalog: Catalog) -> dict[str, str]:
    """Each task's operation, which its row does not name."""
    path = catalog.tree.in_folder(SCANNED)
    tasks = read_json(catalog.tree[path], path).parse(ScannedSpec).tasks if path in catalog.tree else []
    return {task.id: task.operation for task in tasks}


def scanned_tasks(catalog: Catalog) -> list[GraphTask]:
    path = catalog.tree.in_folder(SCANNED)
    if path not in catalog.tree:
        return []
    document = read_json(catalog.tree[path], path)
    spec = document.parse(ScannedSpec)
    problems = Problems(missing_sources(document, spec, catalog.project))
    problems.refuse()
    graph = _graph(catalog, spec.source_files)
    for index, task in enumerate(spec.tasks):
        core = catalog.cores.get(task.core_id)
        problems += _core_problems(document, index, task, core.row if core else None)
        problems += task_problems(document, index, task, graph["nodes"], catalog.curriculum)
    problems.refuse()
    fields = {"core_id", "family", "library_domains", "skills"}
    return [
        GraphTask(
            task.id,
            task.family,
            reference_row(catalog, "scan", task, graph, task.model_dump(include=fields)),
            author=author_of(task.author, spec.author, catalog.author),
        )
        for task in spec.tasks
    ]
