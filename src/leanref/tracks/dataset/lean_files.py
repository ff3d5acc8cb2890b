"""The problems of a Lean file: one for each theorem whose proof has a `sorry`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leanref.syntax.header import name_parts
from leanref.syntax.responses import has_hole, replaced
from leanref.syntax.scanner import TESTS, Command, Source
from leanref.syntax.theorem import proof_start

_PROOFS = ("theorem", "lemma", "example")
# How formal-conjectures says whether a problem is open, solved or a test.
_CATEGORY = re.compile(r"@\[[^\]]*?\bcategory ([\w ]+)")


@dataclass(frozen=True)
class OpenTheorem:
    command: Command
    # The file up to the end of its statement, with no other hole that can be left out. If later tests run
    # its open definitions, a `sorry` and those tests follow.
    statement: str
    category: str | None


@dataclass(frozen=True)
class _Earlier:
    command: Command
    # The last part of its name, which is all that a use of it is sure to have.
    name: str | None
    mentions: frozenset[str]
    has_hole: bool
    # An instance, a notation or an `open` can change a statement that does not name it.
    can_be_left_out: bool


def _mentions(source: Source, start: int, end: int) -> frozenset[str]:
    return frozenset(part for _, parts in source.identifiers(start, end) for part in parts)


def _as_earlier(source: Source, command: Command) -> _Earlier:
    return _Earlier(
        command,
        name_parts(command.name)[-1] if command.name else None,
        _mentions(source, command.name_end or command.keyword_end, command.end),
        has_hole(source, command),
        command.keyword in (*_PROOFS, "def", "abbrev", *TESTS),
    )


def _left_out(earlier: Sequence[_Earlier], mentions: frozenset[str]) -> Iterator[_Earlier]:
    """The other problems, and what rests on them, unless the statement needs them."""
    needed, kept = set(mentions), set[int]()
    for index in reversed(range(len(earlier))):
        one = earlier[index]
        if one.name in needed or not one.can_be_left_out:
            kept.add(index)
            needed |= one.mentions
    gone: set[str | None] = set()
    for index, one in enumerate(earlier):
        if index not in kept and (one.has_hole or not gone.isdisjoint(one.mentions)):
            gone.add(one.name)
            yield one


def _later_tests(
    source: Source, kept: Sequence[_Earlier], gone: set[str | None], later: Sequence[_Earlier]
) -> str:
    """What follows a theorem, up to the last test of its open definitions, and without the other problems."""
    tested: set[str | None] = set()
    for one in kept:
        if one.command.keyword not in _PROOFS and (one.has_hole or not tested.isdisjoint(one.mentions)):
            tested.add(one.name)
    parts, count = list[str](), 0
    for one in later if tested else ():
        if one.has_hole or not gone.isdisjoint(one.mentions):
            gone.add(one.name)
            continue
        parts.append(source.text[one.command.outer_start : one.command.end])
        if not tested.isdisjoint(one.mentions):
            tested.add(one.name)
            count = len(parts) if one.command.keyword in TESTS else count
    return "\n".join(parts[:count])


def open_theorems(text: str) -> Iterator[OpenTheorem]:
    source = Source(text)
    commands = [_as_earlier(source, command) for command in source.commands]
    last_test = max((place for place, one in enumerate(commands) if one.command.keyword in TESTS), default=0)
    for place, this in enumerate(commands):
        if (command := this.command).keyword not in _PROOFS or not this.has_hole:
            continue
        earlier, end = commands[:place], proof_start(source, command) or command.end
        others = list(_left_out(earlier, _mentions(source, command.name_end or command.keyword_end, end)))
        before = replaced(text[: command.outer_start], ((one.command, "") for one in others)).rstrip()
        own = text[command.outer_start : command.start + len(source.masked[command.start : end].rstrip())]
        if later := commands[place + 1 : last_test + 1]:
            starts = {one.command.start for one in others}
            kept = [one for one in earlier if one.command.start not in starts]
            if tests := _later_tests(source, kept, {one.name for one in others}, later):
                own += f" := sorry\n\n{tests}"
        category = _CATEGORY.search(source.masked, command.start, command.keyword_start)
        yield OpenTheorem(command, f"{before}\n\n{own}", category[1].strip() if category else None)
