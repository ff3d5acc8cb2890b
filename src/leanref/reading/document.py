"""A JSON value that knows its lines, and what is wrong with it in words for its author."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from leanref.errors import InputError, Problem, TooLarge
from leanref.settings import Settings, load_settings

Model = TypeVar("Model", bound=BaseModel)
JsonPath = Sequence[str | int]

STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'{STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]++', re.DOTALL)
# Describing a problem takes about a kilobyte, and nobody reads this many.
_MAX_PROBLEMS = 200_000
# A list of this length is cheap to validate, however low the limit on items is set.
_SHORT_LIST = 10_000


@cache
def stated_limits() -> Settings:
    """Read once, since they are asked for at every row."""
    return load_settings()


@dataclass(frozen=True)
class Document:
    """A JSON value that knows where in its file each of its parts is."""

    value: Any
    name: str
    text: str
    line: int = 1

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        return {path: line for path, _, line, _ in walk(self.text, self.line)}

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
        limit = max(stated_limits().max_items, _SHORT_LIST)
        for name, field in value.items() if isinstance(value, dict) else ():
            if name in model.model_fields and isinstance(field, list) and len(field) > limit:
                cause = f"{name} has {len(field):,} entries, more than the limit of {limit:,}"
                raise TooLarge(Problem(cause, self.name, self.line))
        try:
            return model.model_validate(value, strict=True)
        except ValidationError as error:
            if (count := error.error_count()) > _MAX_PROBLEMS:
                cause = f"has {count:,} problems, too many to list; is it the right file?"
                raise InputError(Problem(cause, self.name, self.line)) from None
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


def walk(text: str, line: int) -> Iterator[tuple[tuple[str | int, ...], str, int, bool]]:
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
