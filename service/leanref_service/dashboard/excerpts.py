"""The lines of Lean source around a diagnostic."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leanref.errors import InputError
from leanref.files.hashing import lf
from leanref.files.reading import decode
from leanref.files.tree import Objects

_CONTEXT = 2
_MAX_LINE = 400
_WORD = re.compile(r"[\w.']+|.?")


@dataclass(frozen=True)
class ExcerptLine:
    number: int
    before: str
    # Only the diagnostic's own line has more than `before`.
    marked: str = ""
    after: str = ""


class Excerpts:
    def __init__(self, sources: Mapping[str, str], objects: Objects) -> None:
        self._sources = sources
        self._objects = objects
        self._read: dict[str, list[str]] = {}

    def _lines(self, file: str) -> list[str]:
        if file not in self._read:
            try:
                text = decode(self._objects.get(self._sources[file]), file)
                # Not `splitlines`: Lean ends a line at a line feed only.
                self._read[file] = lf(text).removesuffix("\n").split("\n")
            except (KeyError, InputError):
                self._read[file] = []
        return self._read[file]

    def around(self, diagnostic: Mapping[str, Any]) -> list[ExcerptLine]:
        """The lines around a diagnostic. Empty if it has no place, or if its source was not kept."""
        lines, at = self._lines(diagnostic.get("file") or ""), diagnostic.get("line") or 0
        numbers = range(max(1, at - _CONTEXT), min(len(lines), at + _CONTEXT) + 1) if at else ()
        return [
            _marked(at, lines[at - 1], diagnostic)
            if number == at
            else ExcerptLine(number, _cut(lines[number - 1]))
            for number in numbers
        ]


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_LINE else f"{text[:_MAX_LINE]}…"


def _marked(number: int, text: str, diagnostic: Mapping[str, Any]) -> ExcerptLine:
    """Columns count characters from 0, as Lean's do. Without an end, the word at the column is marked."""
    if (start := diagnostic.get("column")) is None or not (word := _WORD.match(text, start)):
        return ExcerptLine(number, _cut(text))
    end = diagnostic.get("end_column") if diagnostic.get("end_line") == number else None
    end = end if end and end > start else word.end()
    before = text[:start] if start <= _MAX_LINE else f"…{text[start - _MAX_LINE // 4 : start]}"
    return ExcerptLine(number, before, _cut(text[start:end]), _cut(text[end:]))
