"""Small helpers that many layers need."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def some_of(names: Sequence[str], limit: int = 5, total: int | None = None) -> str:
    """The first few, for a message. `total` is how many there are, if `names` are not all."""
    rest = (len(names) if total is None else total) - len(names[:limit])
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest else "")


def reachable(
    starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]
) -> dict[Node, Node | None]:
    """The starts and all that they lead to, nearest first, each with the node that first led to it."""
    reached: dict[Node, Node | None] = dict.fromkeys(starts)
    queue = list(reached)
    for node in queue:
        for other in neighbours(node):
            if other not in reached:
                reached[other] = node
                queue.append(other)
    return reached
