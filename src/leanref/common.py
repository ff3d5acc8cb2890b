"""Small helpers that many layers need."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def some_of(names: Sequence[str], limit: int = 5, total: int | None = None) -> str:
    """The first few names, for a message: "a, b and 3 more". Give `total` if `names` is only a part."""
    rest = (len(names) if total is None else total) - len(names[:limit])
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest else "")


def reachable(
    starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> dict[Node, Node | None]:
    """Every node that can be reached from `starts`, nearest first, mapped to the node that led to it."""
    reached: dict[Node, Node | None] = dict.fromkeys(starts)
    queue = list(reached)
    for node in queue:
        for other in neighbours(node):
            if other not in reached:
                reached[other] = node
                queue.append(other)
    return reached
