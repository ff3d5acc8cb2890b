"""Describes the items of a result that another declaration or file blocks: one line for each cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from leanref.common import some_of


@dataclass(frozen=True)
class Blocked:
    ids: Sequence[str]
    by: Sequence[str]
    # Such as "blocked by fm-003 (FiniteMath.sum_geometric)".
    cause: str

    @property
    def text(self) -> str:
        return f"{some_of(self.ids)}: {self.cause}"


def titled(name: str, declaration: str | None) -> str:
    return f"{name} ({declaration})" if declaration and declaration != name else name


def _culprits(view: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    return dict(view.get("execution", {}).get("culprits", {}))


def blocked_lines(view: Mapping[str, Any]) -> list[Blocked]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for item in view["items"]:
        if item.get("blocked_by"):
            groups.setdefault(tuple(item["blocked_by"]), []).append(item["id"])
    titles = {name: titled(name, culprit["declaration"]) for name, culprit in _culprits(view).items()}
    return [
        Blocked(ids, by, f"blocked by {some_of([titles.get(name, name) for name in by])}")
        for by, ids in groups.items()
    ]


def unlisted_culprits(view: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """The culprits whose errors no item shows: a culprit may be no item, or its item may fail another way."""
    shown = {
        (found["file"], found["line"])
        for item in view["items"]
        if item["verdict"] != "passed" and not item.get("blocked_by")
        for found in item["diagnostics"]
    }
    return {
        name: culprit
        for name, culprit in _culprits(view).items()
        if not any((found["file"], found["line"]) in shown for found in culprit["diagnostics"])
    }
