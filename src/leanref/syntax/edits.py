"""Replaces commands in a Lean text, and notes in a comment which header commands were replaced."""

import re
from collections.abc import Iterable

from leanref.syntax.scanner import Command, Source

_REPLACES = "-- The header above replaces: "
_REPLACED = re.compile(rf"^{_REPLACES}(.*)", re.MULTILINE)


def replaced(text: str, edits: Iterable[tuple[Command, str]]) -> str:
    """Returns `text` with each command in `edits` replaced by its string. The edits must be in text order."""
    parts, position = list[str](), 0
    for command, other in edits:
        parts += (text[position : command.outer_start], other)
        position = command.end
    return "".join(parts) + text[position:]


def one_line(source: Source, command: Command) -> str:
    return " ".join(source.code(command).split())


def note_of_replaced(commands: Iterable[str]) -> str:
    """A Lean comment that lists the imports and other commands of a task's original header.

    Models were shown that header, so a response may repeat these commands, and they are then dropped from it.
    The list goes into the task's text so that a stored task is all that is needed to read a response again.
    """
    listed = "; ".join(commands)
    return f"{_REPLACES}{listed}\n" if listed else ""


def noted_as_replaced(task: str) -> set[str]:
    return {command for listed in _REPLACED.findall(task) for command in listed.split("; ")}
