"""Parses a Markdown note into its body and its YAML frontmatter, with the line of each field."""

from dataclasses import dataclass, field
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

from leanref.errors import InputError, Problem
from leanref.files.hashing import lf
from leanref.files.reading import Document, JsonPath, decode

_HANDLER = YAMLHandler()
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 32
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(frozen=True)
class Frontmatter(Document):
    lines: dict[tuple[str | int, ...], int] = field(default_factory=dict)

    def line_of(self, path: JsonPath = ()) -> int:
        prefixes = (tuple(path[:length]) for length in range(len(path), 0, -1))
        return next((self.lines[prefix] for prefix in prefixes if prefix in self.lines), self.line)


@dataclass(frozen=True)
class Note:
    """A note. Every scalar in `fields` stays as it was typed, so `no` and `1.10` are not converted."""

    fields: dict[str, Any]
    body: str

    def text(self) -> str:
        """The note as a file. The frontmatter is written anew, which drops any YAML comments in it."""
        if not self.fields:
            return f"{self.body}\n"
        # This uses the pure-Python dumper, since builds of libyaml differ in how they fold and escape text.
        header = yaml.safe_dump(self.fields, allow_unicode=True, width=float("inf"))
        return f"---\n{header}---\n\n{self.body}".rstrip() + "\n"


class _Builder:
    """Builds values from YAML parser events. Unlike a loader, this keeps lines and sees repeated keys."""

    def __init__(self, text: str, name: str, first_line: int) -> None:
        self.events = yaml.parse(text, _LOADER)
        self.name = name
        self.first_line = first_line
        self.lines: dict[tuple[str | int, ...], int] = {}

    def line(self, mark: Any) -> int:
        return self.first_line + int(mark.line)

    def refuse(self, message: str, event: Any) -> InputError:
        return InputError(Problem(message, self.name, self.line(event.start_mark)))

    def document(self) -> dict[str, Any]:
        roots = [(self.value(event, ()), event) for event in self.events if isinstance(event, yaml.NodeEvent)]
        for value, event in roots:
            if not isinstance(value, dict | None):
                raise self.refuse("the frontmatter should be lines of `key: value`", event)
        return (roots and roots[0][0]) or {}

    def value(self, event: Any, path: tuple[str | int, ...]) -> Any:
        self.lines.setdefault(path, self.line(event.start_mark))
        if isinstance(event, yaml.AliasEvent):
            raise self.refuse(f"*{event.anchor} is a YAML alias; write the value out, or quote it", event)
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in _NULLS else lf(event.value)
        if len(path) >= _MAX_DEPTH:
            raise self.refuse(f"the frontmatter is nested deeper than {_MAX_DEPTH} levels", event)
        return self.mapping(path) if isinstance(event, yaml.MappingStartEvent) else self.sequence(event, path)

    def mapping(self, path: tuple[str | int, ...]) -> dict[str, Any]:
        fields = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self.refuse("a key should be plain text; put quotes around a value with { or [", key)
            if key.value in fields:
                raise self.refuse(f"duplicate key {key.value!r}; keep one of them", key)
            self.lines[(*path, key.value)] = self.line(key.start_mark)
            fields[key.value] = self.value(next(self.events), (*path, key.value))
        return {key: value for key, value in fields.items() if value is not None}

    def sequence(self, start: Any, path: tuple[str | int, ...]) -> list[Any] | str:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, (*path, len(items))))
        # YAML reads an unquoted [[wikilink]] as a list in a list.
        inner = items[0] if start.flow_style and len(items) == 1 else None
        if inner and isinstance(inner, list) and all(isinstance(part, str) for part in inner):
            return f"[[{', '.join(inner)}]]"
        return [item for item in items if item is not None]


def read_note(data: bytes, name: str) -> tuple[Note, Frontmatter]:
    whole = lf(decode(data, name))
    text = whole.lstrip()
    if not _HANDLER.detect(text):
        return Note({}, _trim(whole)), Frontmatter({}, name, "")
    opening = 1 + whole.count("\n", 0, len(whole) - len(text))
    try:
        header, body = _HANDLER.split(text)
    except ValueError:
        raise InputError(Problem("the frontmatter is never closed; end it with ---", name, opening)) from None
    builder = _Builder(header, name, opening + text.count("\n", 0, text.find(header, 3)))
    try:
        fields = builder.document()
    except yaml.MarkedYAMLError as error:
        # YAML notices an unclosed quote or a missing colon only lines later, so report where that part began.
        is_late = "while scanning" in (error.context or "") or "flow" in (error.context or "")
        mark = error.context_mark if is_late else error.problem_mark
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        message = f"not valid YAML: {cause}; indent with spaces, and quote any text that holds a colon"
        raise InputError(Problem(message, name, builder.line(mark))) from None
    except yaml.reader.ReaderError as error:
        line = builder.first_line + header.count("\n", 0, header.find(chr(error.character)))
        raise InputError(Problem(f"not valid YAML: {error.reason}; remove it", name, line)) from None
    return Note(fields, _trim(body)), Frontmatter(fields, name, header, opening, builder.lines)


def _trim(body: str) -> str:
    return body.lstrip("\n").rstrip()


def strings(value: Any) -> list[str]:
    """Every piece of text in a frontmatter value, keys included."""
    if isinstance(value, dict):
        return [*value, *strings(list(value.values()))]
    return [text for item in value for text in strings(item)] if isinstance(value, list) else [value]
