"""Warns of a hole that lacks its section's instances. It only scans the text, so no verdict depends on it."""

import re
from collections.abc import Iterator, Sequence

from leanref.lean.replies import Hole
from leanref.lean.verdict import Diagnostic
from leanref.syntax.lexer import WORD
from leanref.syntax.scanner import Source

# Each hole costs a pass over the commands.
_MOST_HOLES = 64
_INSTANCE = re.compile(rf"\[(?:{WORD}++ *+: *+)?([\w.']++)((?: ++{WORD}++)++)\]")


def _instances_at(source: Source, line: int) -> Iterator[tuple[str, list[str]]]:
    """Each class that a `variable` in force there gives an instance of, with its arguments."""
    if not (before := [one for one in source.commands if source.line_of(one.start) <= line]):
        return
    open_scopes = [None, *before[-1].scopes()]
    for command in (*before, *before[-1].prefixes):
        if command.keyword == "variable" and any(command.parent is scope for scope in open_scopes):
            yield from ((name, rest.split()) for name, rest in _INSTANCE.findall(source.code(command)))


def traps(target: str, holes: Sequence[Hole]) -> Iterator[Diagnostic]:
    """A definition takes a section's instance only if its body uses that, which `sorry` does not."""
    if not (holes := [hole for hole in holes if hole.takes][:_MOST_HOLES]):
        return
    source = Source(target)
    for hole in holes:
        takes = set(hole.takes or ())
        for name, arguments in _instances_at(source, hole.line):
            if name.rpartition(".")[2] not in takes and takes.issuperset(arguments):
                message = (
                    f"this hole does not take the section's `[{name} {' '.join(arguments)}]`, so a "
                    "solution that uses it has another type and fails; put it into the hole's own signature"
                )
                yield Diagnostic(severity="warning", message=message, line=hole.line, column=0)
