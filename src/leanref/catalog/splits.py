"""Checks that a public task is never relabelled as unseen, since a model may have been trained on it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from leanref.errors import Problem


def is_public(split: object) -> bool:
    return isinstance(split, str) and split.strip().lower().startswith("public")


def relabellings(
    items: Iterable[Mapping[str, Any]], earlier: Iterable[tuple[str, Mapping[str, Any]]]
) -> Iterator[Problem]:
    """A problem for each item with a non-public split whose id or family is public in a row of `earlier`.

    Each item has `id`, `family` and `split`. Each row of `earlier` comes with the name of its file.
    """
    seen = {
        (key, str(row.get(key))): (file, row["split"])
        for file, row in earlier
        if is_public(row.get("split"))
        for key in ("id", "family")
    }
    for item in items:
        key = next((key for key in ("id", "family") if (key, item[key]) in seen), None)
        if key and not is_public(item["split"]):
            file, split = seen[key, item[key]]
            what = item["id"] if key == "id" else f"{item['id']}'s family {item['family']}"
            yield Problem(
                f"{what} is {split} here, so it cannot be relabelled as unseen ({item['split']})", file
            )
