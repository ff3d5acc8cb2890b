"""Compares a stored JSON value with a recomputed one, and finds the parts that nothing was compared with.

The recomputed value has the same shape as the stored one, but its objects may leave fields out.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Path = tuple[str | int, ...]

# Stands for a field that should be there and is not.
MISSING: Any = object()


def _is_same(found: Any, expected: Any) -> bool:
    return bool(found == expected and isinstance(found, bool) == isinstance(expected, bool))


def differences(found: Any, expected: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each place where the two disagree, with what is there and what should be."""
    if isinstance(expected, Mapping) and isinstance(found, dict):
        for key, value in expected.items():
            yield from differences(found.get(key, MISSING), value, (*path, key))
    elif isinstance(expected, list | tuple) and isinstance(found, list) and len(found) == len(expected):
        for index, (one, other) in enumerate(zip(found, expected, strict=True)):
            yield from differences(one, other, (*path, index))
    elif not _is_same(found, expected):
        yield path, found, expected


def left_over(found: Any, compared: Sequence[Any], name: str = "") -> Iterator[str]:
    """Names the parts of `found` that appear in none of `compared`.

    List elements share a name, like `a[]`.
    """
    if not (compared := [one for one in compared if one is not MISSING]):
        yield name
    elif isinstance(found, dict):
        for key, value in found.items():
            inner = [one[key] for one in compared if isinstance(one, Mapping) and key in one]
            yield from left_over(value, inner, f"{name}.{key}" if name else key)
    elif isinstance(found, list):
        lists = [one for one in compared if isinstance(one, list | tuple) and len(one) == len(found)]
        for index, value in enumerate(found):
            yield from left_over(value, [one[index] for one in lists], f"{name}[]")


def agreeing(found: Any, other: Any) -> Any:
    """The parts of `found` that are equal in `other`. A list element that differs becomes `MISSING`."""
    if isinstance(found, dict) and isinstance(other, Mapping):
        shared = {key: agreeing(found[key], other[key]) for key in found if key in other}
        return {key: value for key, value in shared.items() if value is not MISSING}
    if isinstance(found, list) and isinstance(other, list | tuple) and len(found) == len(other):
        return list(map(agreeing, found, other))
    return found if _is_same(found, other) else MISSING


def name_of(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def pick(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: fields[name] for name in names}


def without(fields: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in names}
