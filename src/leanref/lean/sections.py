"""Warns of a hole that does not take its section's instances. No verdict rests on this reading of words."""

import re
from collections.abc import Iterator, Sequence

from leanref.lean.replies import Hole
from leanref.lean.verdict import Diagnostic
from leanref.syntax.header import code_of

_WORD = r"[\w'!?]++"
# Each costs a pass over the text.
_MOST_HOLES = 64
_SCOPE = re.compile(
    r"^(?:(?:noncomputable +|public +)*(section|namespace|mutual)|(end)|variable)\b(.*(?:\n +.*)*)", re.M
)
_INSTANCE = re.compile(rf"\[(?:{_WORD} *+: *+)?([\w.']++)((?: ++{_WORD})++)\]")


def _instances_at(code: str, line: int) -> list[tuple[str, list[str]]]:
    """Each class that a `variable` in force there gives an instance of, with its arguments."""
    scopes: list[list[tuple[str, list[str]]]] = [[]]
    for opens, closes, rest in _SCOPE.findall("\n".join(code.split("\n", line)[: line - 1])):
        if opens:
            scopes.append([])
        elif closes:
            scopes = scopes[:-1] or [[]]
        else:
            scopes[-1] += [(name, arguments.split()) for name, arguments in _INSTANCE.findall(rest)]
    return [instance for scope in scopes for instance in scope]


def traps(target: str, holes: Sequence[Hole]) -> Iterator[Diagnostic]:
    """A definition takes a section's instance only if its body uses that, which `sorry` does not."""
    for hole in [hole for hole in holes if hole.takes][:_MOST_HOLES]:
        for name, arguments in _instances_at(code_of(target), hole.line):
            if name.rpartition(".")[2] not in (takes := set(hole.takes or ())) and takes.issuperset(
                arguments
            ):
                message = (
                    f"this hole does not take the section's `[{name} {' '.join(arguments)}]`, so a "
                    "solution that uses it has another type and fails; put it into the hole's own signature"
                )
                yield Diagnostic(severity="warning", message=message, line=hole.line, column=0)
