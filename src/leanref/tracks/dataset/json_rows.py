"""Streams the values of a JSON Lines file or a JSON array, so that the file can be of any size."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn, TextIO

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading import read_json
from leanref.limits import MIB

# Files joined with `cat` keep the byte-order mark of each part.
_GAP = re.compile(r"[\s\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return value


def _finite(token: str) -> float | None:
    """A finite number, or else None, since Python and pandas write NaN for a missing value."""
    return number if math.isfinite(number := float(token)) else None


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=_finite, parse_float=_finite)


def row_too_large(max_mb: int, name: str, line: int) -> TooLarge:
    cause = f"a row is larger than the limit of {max_mb} MiB; write JSON Lines, with shorter rows"
    return TooLarge(Problem(cause, name, line))


def require_row_size(row: str, max_mb: int, name: str, line: int) -> None:
    # No character takes more than four bytes, so most rows need not be encoded.
    if len(row) * 4 > max_mb * MIB and len(row.encode(errors="replace")) > max_mb * MIB:
        raise row_too_large(max_mb, name, line)


class _Stream:
    def __init__(self, file: TextIO, name: str, max_mb: int) -> None:
        self._file, self._name, self._max_mb = file, name, max_mb
        self._text, self._position = "", 0
        self.line = 1

    def _read_more(self) -> bool:
        held = self._text[self._position :]
        require_row_size(held, self._max_mb, self._name, self.line)
        more = self._file.read(max(len(held), MIB))
        self._text, self._position = held + more, 0
        return bool(more)

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def peek(self) -> str:
        """The next character that is not white space; nothing at the end of the file."""
        while True:
            gap = _GAP.match(self._text, self._position)
            self._move_to(gap.end() if gap else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self._position += found
        return found

    def value(self) -> tuple[int, Any]:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # No token spans lines, so only an error in the last line can be for want of more text.
                if self._text.find("\n", error.pos) >= 0 or not self._read_more():
                    self._explain(error)
            except (ValueError, RecursionError) as error:
                self._explain(error)
            else:
                line = self.line
                require_row_size(self._text[self._position : end], self._max_mb, self._name, line)
                self._move_to(end)
                return line, value

    def _explain(self, error: Exception) -> NoReturn:
        """Raises an error for bad JSON, with the more helpful message that the strict reader gives for it."""
        try:
            read_json(self._text[self._position :].encode(errors="replace"), self._name)
        except InputError as found:
            first = found.problems[0]
            raise type(found)(replace(first, line=self.line + (first.line or 1) - 1)) from None
        raise InputError(Problem(f"not valid JSON: {error}", self._name, self.line))


def json_values(file: TextIO, name: str, max_mb: int) -> Iterator[tuple[int, Any]]:
    """Yields each value with the line on which it starts."""
    stream = _Stream(file, name, max_mb)
    while stream.peek():
        if not stream.take("["):
            yield stream.value()
            continue
        while not stream.take("]"):
            if stream.peek():
                yield stream.value()
            if not stream.peek():
                raise InputError(
                    Problem("the JSON ends too early; is the file cut short?", name, stream.line)
                )
            if not (stream.take(",") or stream.peek() == "]"):
                raise InputError(Problem("not valid JSON: a comma or ] should come here", name, stream.line))
