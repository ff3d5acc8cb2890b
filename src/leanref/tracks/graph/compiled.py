"""Builds the tasks about which theorems compiled proofs use. Each shows part of its slice's snapshot."""

from collections.abc import Iterator, Mapping
from typing import Any

from leanref.catalog.reviews.model import author_of
from leanref.files.hashing import pretty, sha256
from leanref.tracks.graph.rows import GraphTask, reference_row
from leanref.tracks.graph.slices import Slice


def _view(snapshot: Mapping[str, Any], nodes: list[str]) -> dict[str, Any]:
    graph = snapshot["graph"]
    return {
        **graph,
        "nodes": sorted(nodes),
        "edges": [edge for edge in graph["edges"] if set(edge) <= set(nodes)],
        **{key: {node: graph[key][node] for node in nodes} for key in ("node_labels", "statement_profiles")},
        "provenance": snapshot["provenance"],
        "snapshot_sha256": sha256(pretty(snapshot)),
    }


def compiled_tasks(part: Slice, snapshot: Mapping[str, Any] | str) -> Iterator[GraphTask]:
    """Yields a slice's tasks. `snapshot` is its current snapshot, or a string that says why there is none."""
    core = part.core.row
    fields = {
        "core_id": part.core.id,
        "family": core.get("family", ""),
        "library_domains": core.get("library_domains", []),
        "skills": ["graph-reading", "semantic-boundary"],
    }
    for task in part.spec.tasks:
        row, obstacle = None, None
        if isinstance(snapshot, str):
            obstacle = f"{part.snapshot_name} {snapshot}; run `leanref catalog graph`"
        else:
            row = reference_row(part.catalog, "compiled", task, _view(snapshot, task.view_nodes), fields)
        author = author_of(task.author, part.spec.author, part.catalog.author)
        yield GraphTask(task.id, fields["family"], row, obstacle, author)
