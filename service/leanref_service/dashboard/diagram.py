"""Lays a graph out in columns, so that each edge runs left to right and around the boxes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonprefix
from statistics import fmean

MAX_NODES = 150
MAX_EDGES = 1000
BOX_HEIGHT = 44
_LANE_HEIGHT = 4
_ROW_GAP = 14
_COLUMN_GAP = 56
_MARGIN = 6
# The width of one character in the stylesheet's 12px monospace label.
_CHARACTER_WIDTH = 7.3
_MAX_LABEL = 40

Edge = tuple[str, str]
# A node's box, or the lane that an edge takes through a column.
Slot = str | tuple[Edge, int]


@dataclass(frozen=True)
class Box:
    name: str
    label: str
    x: float
    y: float
    width: float
    height: float = BOX_HEIGHT


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    paths: list[str]
    width: float
    height: float
    # What all names begin with, and the labels leave out.
    prefix: str


def _depths(nodes: Sequence[str], edges: Sequence[Edge]) -> dict[str, int]:
    users: dict[str, list[str]] = {node: [] for node in nodes}
    for user, used in edges:
        users[used].append(user)
    depths: dict[str, int] = {}
    for node in TopologicalSorter(users).static_order():
        depths[node] = max((depths[user] + 1 for user in users[node]), default=0)
    return depths


def _untangle(columns: list[list[Slot]], routes: list[list[Slot]]) -> None:
    """Moves each slot towards its neighbours, which removes most crossings."""
    neighbours: dict[Slot, list[Slot]] = defaultdict(list)
    for route in routes:
        for left, right in pairwise(route):
            neighbours[left].append(right)
            neighbours[right].append(left)
    rank = {slot: index - len(column) / 2 for column in columns for index, slot in enumerate(column)}
    for column in [*columns, *reversed(columns)] * 2:
        column.sort(key=lambda slot: fmean(rank[other] for other in neighbours[slot] or [slot]))
        rank |= {slot: index - len(column) / 2 for index, slot in enumerate(column)}


def _path(route: Sequence[Box]) -> str:
    points = [(box.x, box.x + box.width, box.y + box.height / 2) for box in route]
    steps = [f"M{points[0][1]:g},{points[0][2]:g}"]
    for (_, start, y1), (end, _, y2) in pairwise(points):
        middle = (start + end) / 2
        steps.append(f"H{start:g}C{middle:g},{y1:g} {middle:g},{y2:g} {end - 8:g},{y2:g}H{end:g}")
    return "".join(steps)


def _height(slot: Slot) -> int:
    return BOX_HEIGHT if isinstance(slot, str) else _LANE_HEIGHT


def lay_out(nodes: Sequence[str], edges: Sequence[Edge], labels: Mapping[str, str]) -> Diagram | None:
    """None for a graph that no drawing would make clearer: an empty, huge or cyclic one."""
    if not 0 < len(nodes) <= MAX_NODES or len(edges) > MAX_EDGES:
        return None
    edges = [edge for edge in edges if set(edge) <= set(nodes)]
    try:
        depths = _depths(nodes, edges)
    except CycleError:
        return None
    columns: list[list[Slot]] = [[] for _ in range(max(depths.values()) + 1)]
    for node in nodes:
        columns[depths[node]].append(node)
    routes: list[list[Slot]] = []
    for edge in edges:
        lanes = [(edge, depth) for depth in range(depths[edge[0]] + 1, depths[edge[1]])]
        for lane in lanes:
            columns[lane[1]].append(lane)
        routes.append([edge[0], *lanes, edge[1]])
    _untangle(columns, routes)

    shared = commonprefix(list(nodes))  # noqa: RUF071 (these are names, not paths)
    prefix = shared[: shared.rfind(".") + 1]
    texts = {node: labels.get(node) or node.removeprefix(prefix) for node in nodes}
    texts = {
        node: text if len(text) <= _MAX_LABEL else f"{text[:18]}…{text[-21:]}" for node, text in texts.items()
    }
    heights = [sum(_height(slot) + _ROW_GAP for slot in column) - _ROW_GAP for column in columns]
    placed: dict[Slot, Box] = {}
    x: float = _MARGIN
    for column, height in zip(columns, heights, strict=True):
        longest = max(len(texts[slot]) for slot in column if isinstance(slot, str))
        width = round(max(longest * _CHARACTER_WIDTH + 24, 156))
        y = _MARGIN + (max(heights) - height) / 2
        for slot in column:
            name = slot if isinstance(slot, str) else ""
            placed[slot] = Box(name, texts.get(name, ""), x, y, width, _height(slot))
            y += _height(slot) + _ROW_GAP
        x += width + _COLUMN_GAP
    return Diagram(
        boxes=[placed[node] for node in nodes],
        paths=[_path([placed[slot] for slot in route]) for route in routes],
        width=x - _COLUMN_GAP + _MARGIN,
        height=max(heights) + 2 * _MARGIN,
        prefix="" if labels else prefix,
    )
