"""Changes to a Lean text, command by command."""

import re
from collections.abc import Iterable

from leanref.syntax.scanner import Command, Source

_REPLACES = "-- The header above replaces: "
_REPLACED = re.compile(rf"^{_REPLACES}(.*)", re.MULTILINE)


def replaced(text: str, edits: Iterable[tuple[Command, str]]) -> str:
    """The text with others in place of some of its commands, which are given in order."""
    parts, position = list[str](), 0
    for command, other in edits:
        parts += (text[position : command.outer_start], other)
        position = command.end
    return "".join(parts) + text[position:]


def one_line(source: Source, command: Command) -> str:
    return " ".join(source.code(command).split())


def note_of_replaced(commands: Iterable[str]) -> str:
    """A comment that names the imports and other commands that a task had when models were shown it.

    A response that repeats them is read without them. It is part of the task's text so that a stored task
    is all that is needed to read a response again.
    """
    listed = "; ".join(commands)
    return f"{_REPLACES}{listed}\n" if listed else ""


def noted_as_replaced(task: str) -> set[str]:
    return {command for listed in _REPLACED.findall(task) for command in listed.split("; ")}
