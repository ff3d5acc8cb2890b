"""The one reader of users' files, for the CLI and the API alike.

It accepts text as editors, shells and notebooks save it, and refuses what is ambiguous with the
file, the line and the cure.
"""

import codecs
import json
import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from leanref.errors import InputError, Problem, TooLarge
from leanref.limits import MIB
from leanref.settings import load_settings

Model = TypeVar("Model", bound=BaseModel)
JsonPath = Sequence[str | int]

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]++', re.DOTALL)
_BRACKET = re.compile(rf'{_STRING}|([\[{{])|([\]}}])|(")', re.DOTALL)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Files joined with `cat` keep the mark of each part.
_GAP = re.compile(r"[\s\ufeff]*")
_MAX_DIGITS = 4000


def read_file(path: Path, max_bytes: int | None = None) -> bytes:
    """A file's bytes, without ever holding more than the limit (by default, that of a request)."""
    limit = load_settings().max_request_mb * MIB if max_bytes is None else max_bytes
    parts: list[bytes] = []
    size = 0
    try:
        with path.open("rb") as file:
            while size <= limit and (part := file.read(MIB)):
                parts.append(part)
                size += len(part)
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}", str(path))) from None
    if size > limit:
        raise TooLarge(Problem(f"is larger than the limit of {limit / MIB:g} MiB", str(path)))
    return b"".join(parts)


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero byte beside an ASCII first character.
    if len(data) >= 2 and len(data) % 2 == 0 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def decode(data: bytes, name: str) -> str:
    """The text of a file, without its byte-order mark. Line ends are left as they are."""
    encoding = _encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        cause = f"byte 0x{data[min(error.start, len(data) - 1)]:02x} is not valid {encoding.upper()}"
        raise InputError(Problem(f"{cause}; save the file as UTF-8", name, line)) from None


def is_plain_utf8(data: bytes) -> bool:
    return _encoding(data) == "utf-8" and not data.startswith(codecs.BOM_UTF8)


@dataclass(frozen=True)
class Document:
    """A JSON value that knows where in its file each of its parts is."""

    value: Any
    name: str
    text: str
    line: int = 1

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        return {path: line for path, _, line, _ in _walk(self.text, self.line)}

    def line_of(self, path: JsonPath = ()) -> int:
        """The line of the value at `path`, or of the nearest value around it that exists."""
        prefixes = (tuple(path[:length]) for length in range(len(path), 0, -1))
        return next((self._lines[prefix] for prefix in prefixes if prefix in self._lines), self.line)

    def problem(self, message: str, path: JsonPath = ()) -> Problem:
        return Problem(message, self.name, self.line_of(path))

    def parse(self, model: type[Model], path: JsonPath = ()) -> Model:
        """The value at `path` as a model, with no coercion, or an `InputError` with all that is wrong."""
        value = self.value
        for step in path:
            value = value[step]
        try:
            return model.model_validate(value, strict=True)
        except ValidationError as error:
            raise InputError(
                self.problem(describe(detail, path), (*path, *detail["loc"])) for detail in error.errors()
            ) from None


def describe(detail: Any, path: JsonPath = ()) -> str:
    """One of pydantic's error details, in words for the author of the file."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in (*path, *detail["loc"]))
    field = "".join(steps).lstrip(".") or "the value"
    if detail["type"] == "missing":
        return f"{field} is missing"
    if detail["type"] == "extra_forbidden":
        return f"{field} is not a known field"
    found = json.dumps(detail["input"], ensure_ascii=False, default=str)
    found = found if len(found) <= 60 else found[:57] + "..."
    if detail["type"] in ("model_type", "dict_type"):
        return f"{field} should be an object, not {found}"
    message = str(detail["msg"])
    if message.startswith("Input should"):
        return f"{field} {message.removeprefix('Input ')}, not {found}"
    return f"{field}: {message.removeprefix('Value error, ')}"


def _walk(text: str, line: int) -> Iterator[tuple[tuple[str | int, ...], str, int, bool]]:
    """Each key and value of well-formed JSON: its path, first token, line, and whether it is a key."""
    path: list[str | int] = []
    expects_key = False
    position = 0
    for match in _TOKEN.finditer(text):
        token = match[0]
        line += text.count("\n", position, match.start())
        position = match.start()
        if token in ("]", "}"):
            del path[-1:]
            expects_key = False
        elif token == ",":
            if path and isinstance(path[-1], int):
                path[-1] += 1
            else:
                expects_key = True
        elif expects_key:
            path[-1] = json.loads(token)
            expects_key = False
            yield tuple(path), token, line, True
        elif token != ":":
            yield tuple(path), token, line, False
            if token in ("[", "{"):
                path.append(0 if token == "[" else "")
                expects_key = token == "{"


def _ambiguities(text: str, name: str, first_line: int) -> Iterator[Problem]:
    """What parses, but would not mean the same to every reader."""
    keys: set[tuple[str | int, ...]] = set()
    for path, token, line, is_key in _walk(text, first_line):
        if token.startswith('"'):
            if lone := _SURROGATE.search(json.loads(token)):
                cause = f"\\u{ord(lone[0]):04x} is a lone surrogate, half of a character"
                yield Problem(f"{cause}; write the whole pair or remove it", name, line)
            elif is_key and path in keys:
                yield Problem(f"duplicate key {token}; keep one of them", name, line)
            if is_key:
                keys.add(path)
        elif token not in ("[", "{", "true", "false", "null") and not _is_number(token):
            yield Problem(f"{token[:30]} is not a finite JSON number; write a number or null", name, line)


def _is_number(token: str) -> bool:
    return len(token) <= _MAX_DIGITS and (token.lstrip("-").isdigit() or math.isfinite(float(token)))


class _Parser:
    """Parses at the speed of `json`, and looks for lines only once something is wrong."""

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
        self._check_depth()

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

    def _check_depth(self) -> None:
        depth, limit = 0, _max_depth()
        for match in _BRACKET.finditer(self.text):
            if match[3]:
                return  # An unclosed string: the parser stops there, and says so.
            depth = max(0, depth + bool(match[1]) - bool(match[2]))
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
        document = Document(value, self.name, self.text[start:end], self.line_at(start))
        if (self.suspect or _SURROGATE_ESCAPE.search(document.text)) and (
            problems := list(_ambiguities(document.text, self.name, document.line))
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


@cache
def _max_depth() -> int:
    return load_settings().max_json_depth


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
        return _elements(parser)
    return rows


def _elements(parser: _Parser) -> list[Document]:
    rows = []
    position = parser.skip_gap(parser.skip_gap(0) + 1)
    while parser.text[position] != "]":
        row, end = parser.value_at(position)
        rows.append(row)
        position = parser.skip_gap(end)
        if parser.text[position] == ",":
            position = parser.skip_gap(position + 1)
    return rows


def read_toml(data: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data, name))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(Problem(f"not valid TOML: {error}", name, int(line[1]) if line else None)) from None


def parse_timestamp(text: str) -> datetime:
    """An ISO 8601 time with a zone. Raises `ValueError`, so that it can serve in a pydantic validator."""
    try:
        moment = datetime.fromisoformat(re.sub(r"\s+(?=Z$|[+-]\d\d:?\d\d$)", "", text.strip().upper()))
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 time; write it as 2026-01-31T12:00:00+00:00") from None
    if moment.tzinfo is None:
        raise ValueError(f"{text!r} has no time zone; add Z or an offset such as +01:00")
    return moment
