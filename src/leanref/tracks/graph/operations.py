"""Computes the answers to the six kinds of graph question. An edge `[a, b]` means that a uses b."""

from collections.abc import Mapping
from typing import Any

from leanref.common import reachable
from leanref.tracks.graph.specs import TaskSpec


def _users_of(node: str, edges: list[list[str]]) -> set[str]:
    """The nodes with a path to `node`."""
    users: dict[str, list[str]] = {}
    for user, used in edges:
        users.setdefault(used, []).append(user)
    return set(reachable(users.get(node, []), lambda used: users.get(used, [])))


def answer_nodes(task: TaskSpec, graph: Mapping[str, Any]) -> list[str]:
    if task.remove is None:
        used = [{to for source, to in graph["edges"] if source == target} for target in task.targets]
        return sorted(set.intersection(*used))
    reaching = _users_of(task.remove, graph["edges"]).intersection(task.targets)
    if required := set(task.required_statement_constants or ()):
        reaching = {node for node in reaching if required <= set(graph["statement_profiles"][node])}
    return sorted(reaching)
