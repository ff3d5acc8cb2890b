"""Parses JSON and JSON Lines within the limits on input.

It refuses JSON that two parsers could read differently, such as an object with a duplicate key.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading.document import Document
from leanref.files.reading.text import decode
from leanref.settings import input_limits

_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"|([\[{])|([\]}])', re.DOTALL)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# White space between values. It includes byte-order marks, which files joined with `cat` still have.
_GAP = re.compile(r"[\s\ufeff]*")
_MAX_DIGITS = 4000
# Matches up to the next comma outside a string. An unclosed string is taken to end with its line.
_UP_TO_COMMA = r'(?:"(?:[^"\\\n]++|\\.)*+"?|[^",]++)*+,'


def _ambiguities(document: Document) -> Iterator[Problem]:
    """Finds what other parsers might read differently: lone surrogates, duplicate keys, extreme numbers."""
    seen = set()
    for path, source, line in document.places():
        is_text = source.startswith('"')
        if lone := _SURROGATE.search(f"{path[-1] if path else ''}{json.loads(source) if is_text else ''}"):
            cause = f"\\u{ord(lone[0]):04x} is a lone surrogate, half of a character"
            yield Problem(f"{cause}; write the whole pair or remove it", document.name, line)
        elif path in seen:
            yield Problem(
                f"duplicate key {json.dumps(path[-1], ensure_ascii=False)}; keep one of them",
                document.name,
                line,
            )
        elif not is_text and source not in ("", "true", "false", "null") and not _is_number(source):
            yield Problem(
                f"{source[:30]} is not a finite JSON number; write a number or null", document.name, line
            )
        seen.add(path)


def _is_number(token: str) -> bool:
    return len(token) <= _MAX_DIGITS and (token.lstrip("-").isdigit() or math.isfinite(float(token)))


class _Parser:
    """Parses with the fast `json` decoder. The slow search for a value's line runs only after a problem."""

    def __init__(self, data: bytes, name: str) -> None:
        self.text = decode(data, name)
        self.name = name
        self.suspect = False
        self.counted = (0, 1)
        self.decoder = json.JSONDecoder(
            object_pairs_hook=self._object,
            parse_constant=self._float,
            parse_float=self._float,
            parse_int=self._int,
        )
        self._check_size()

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        value = dict(pairs)
        self.suspect |= len(value) != len(pairs)
        return value

    def _float(self, token: str) -> float:
        self.suspect |= not _is_number(token)
        return float(token)

    def _int(self, token: str) -> int:
        self.suspect |= len(token) > _MAX_DIGITS
        return int(token[:_MAX_DIGITS])

    def _check_size(self) -> None:
        """Refuses a text with too many values before parsing it, since each may take 100 bytes of memory."""
        limit = input_limits().max_json_values
        if self.text.count(",") >= limit and (many := re.match(f"(?:{_UP_TO_COMMA}){{{limit}}}+", self.text)):
            raise TooLarge(self.problem(f"has more than the limit of {limit:,} JSON values", many.end()))

    def _check_depth(self, start: int, end: int) -> None:
        depth, limit = 0, input_limits().max_json_depth
        if self.text.count("[", start, end) + self.text.count("{", start, end) <= limit:
            return
        for match in _BRACKET.finditer(self.text, start, end):
            depth += bool(match[1]) - bool(match[2])
            if depth > limit:
                raise TooLarge(self.problem(f"JSON is nested deeper than {limit} levels", match.start()))

    def line_at(self, position: int) -> int:
        start, line = self.counted if position >= self.counted[0] else (0, 1)
        self.counted = (position, line + self.text.count("\n", start, position))
        return self.counted[1]

    def problem(self, message: str, position: int) -> Problem:
        return Problem(message, self.name, self.line_at(position))

    def skip_gap(self, position: int) -> int:
        gap = _GAP.match(self.text, position)
        return gap.end() if gap else position

    def value_at(self, start: int) -> tuple[Document, int]:
        self.suspect = False
        try:
            value, end = self.decoder.raw_decode(self.text, start)
        except json.JSONDecodeError as error:
            raise InputError(self._syntax_problem(error)) from None
        except RecursionError:
            self._check_depth(start, len(self.text))
            raise
        self._check_depth(start, end)
        document = Document(value, self.name, self.text[start:end], self.line_at(start))
        if (self.suspect or _SURROGATE_ESCAPE.search(document.text)) and (
            problems := list(_ambiguities(document))
        ):
            raise InputError(problems)
        return document, end

    def _syntax_problem(self, error: json.JSONDecodeError) -> Problem:
        here = self.text[error.pos : error.pos + 1]
        before = self.text[: error.pos].rstrip()
        if "trailing comma" in error.msg:
            return self.problem("trailing comma; remove it", error.pos)
        if here in ("]", "}") and before.endswith(","):
            return self.problem("trailing comma; remove it", len(before) - 1)
        if here == ",":
            return self.problem("stray or trailing comma; remove it", error.pos)
        if not here:
            return self.problem("the JSON ends too early; is the file cut short?", len(before))
        if "escape" in error.msg:
            cure = "write each backslash in a string as \\\\"
        elif "control character" in error.msg:
            cure = "close the string, or write a line break in it as \\n and a tab as \\t"
        elif here in "'“”‘’":
            cure = 'JSON strings take straight double quotes (")'
        elif here in "/#":
            cure = "JSON has no comments"
        else:
            cure = f"found {self.text[error.pos : error.pos + 20].splitlines()[0]!r}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return self.problem(f"not valid JSON at column {error.colno}: {cause}; {cure}", error.pos)


def read_json(data: bytes, name: str) -> Document:
    parser = _Parser(data, name)
    start = parser.skip_gap(0)
    if start == len(parser.text):
        raise InputError(Problem("is empty; it should hold one JSON value", name, 1))
    document, end = parser.value_at(start)
    if (rest := parser.skip_gap(end)) != len(parser.text):
        extra = "trailing comma" if parser.text[rest] == "," else "more text"
        raise InputError(parser.problem(f"{extra} after the JSON value; remove it", rest))
    return document


def read_rows(data: bytes, name: str) -> list[Document]:
    """The rows of a JSON Lines file, or of a JSON array given in its place."""
    parser = _Parser(data, name)
    rows: list[Document] = []
    problems: list[Problem] = []
    position = parser.skip_gap(0)
    while position < len(parser.text) and len(problems) < 100:
        try:
            row, position = parser.value_at(position)
            rows.append(row)
            _check_count(len(rows), row)
        except TooLarge:
            raise
        except InputError as error:
            problems += error.problems
            # Only a line that opens an object in its first column can be trusted to start a row.
            position = parser.text.find("\n{", position)
            if position < 0 or (not rows and parser.text.lstrip().startswith("[")):
                break
        position = parser.skip_gap(position)
    if problems:
        raise InputError(problems)
    if len(rows) == 1 and isinstance(rows[0].value, list):
        _check_count(count := len(rows[0].value), rows[0])
        rows, position = [], parser.skip_gap(0)
        for _ in range(count):
            row, position = parser.value_at(parser.skip_gap(position + 1))  # Past the bracket, or a comma.
            rows.append(row)
            position = parser.skip_gap(position)
    return rows


def _check_count(rows: int, last: Document) -> None:
    if rows > (limit := input_limits().max_items):
        raise TooLarge(last.problem(f"has more than the limit of {limit:,} rows"))
