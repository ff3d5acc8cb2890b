"""A parsed JSON value that knows its line numbers, and turns validation errors into readable messages."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading.places import walk
from leanref.settings import input_limits

Model = TypeVar("Model", bound=BaseModel)
JsonPath = Sequence[str | int]

# Describing a problem takes about a kilobyte, and nobody reads this many.
_MAX_PROBLEMS = 200_000
# A list of up to this length is cheap to validate, so it is allowed even if `max_items` is set lower.
_SHORT_LIST = 10_000


@dataclass(frozen=True)
class Document:
    """A JSON value that knows where in its file each of its parts is."""

    value: Any
    name: str
    text: str
    line: int = 1

    @cached_property
    def _lines(self) -> dict[tuple[str | int, ...], int]:
        return {path: line for path, _, line in self.places()}

    def places(self) -> Iterator[tuple[tuple[str | int, ...], str, int]]:
        """Yields each value's path, its JSON text (empty for an object or an array), and its line."""
        line, counted = self.line, 0
        for path, placed in walk(self.text):
            line, counted = line + self.text.count("\n", counted, placed.offset), placed.offset
            yield path, placed.source, line

    def line_of(self, path: JsonPath = ()) -> int:
        """The line of the value at `path`, or of the nearest value around it that exists."""
        prefixes = (tuple(path[:length]) for length in range(len(path), 0, -1))
        return next((self._lines[prefix] for prefix in prefixes if prefix in self._lines), self.line)

    def problem(self, message: str, path: JsonPath = ()) -> Problem:
        return Problem(message, self.name, self.line_of(path))

    def parse(self, model: type[Model], path: JsonPath = ()) -> Model:
        """Validates the value at `path` as `model`, with no coercion of types.

        Raises an `InputError` that lists every problem found.
        """
        value = self.value
        for step in path:
            value = value[step]
        limit = max(input_limits().max_items, _SHORT_LIST)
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
