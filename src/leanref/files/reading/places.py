"""Finds the offset of each value in a JSON text.

This needs the slow, pure-Python parser of `json`, so it is used only when a line number is wanted.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

Scan = Callable[[str, int], tuple[Any, int]]
# The parts of `json` that its C accelerator replaces. They are not in its type stubs.
_json: Any = json


class Placed(NamedTuple):
    offset: int
    # For a container, its members with their keys or indices, repeated keys included.
    value: Any
    source: str


def _recording_offsets(scan: Scan) -> Scan:
    def scan_once(text: str, start: int) -> tuple[Placed, int]:
        value, end = scan(text, start)
        return Placed(start, value, "" if isinstance(value, list) else text[start:end]), end

    return scan_once


def _array(start: tuple[str, int], scan: Scan) -> tuple[Any, int]:
    members, end = _json.decoder.JSONArray(start, _recording_offsets(scan))
    return list(enumerate(members)), end


def _object(start: tuple[str, int], strict: bool, scan: Scan, *hooks: Any) -> Any:
    return _json.decoder.JSONObject(start, strict, _recording_offsets(scan), *hooks)


def walk(text: str) -> Iterator[tuple[tuple[str | int, ...], Placed]]:
    """Every value of well-formed JSON with its path, in the order of the text."""
    decoder = _json.JSONDecoder(object_pairs_hook=list, parse_int=float)
    decoder.parse_array, decoder.parse_object = _array, _object
    waiting: list[Any] = [((), _recording_offsets(_json.scanner.py_make_scanner(decoder))(text, 0)[0])]
    while waiting:
        path, placed = waiting.pop()
        yield path, placed
        if isinstance(placed.value, list):
            waiting += [((*path, key), member) for key, member in reversed(placed.value)]
