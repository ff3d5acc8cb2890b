"""Splits a Lean file into problems, each with as much of the text above it as it needs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from leanref.syntax.edits import replaced
from leanref.syntax.header import name_parts
from leanref.syntax.scanner import DECLARATIONS, PROOFS, TESTS, Command, Source
from leanref.syntax.theorem import proof_start
from leanref.tracks.dataset.known_answers import open_body, with_comment

# How formal-conjectures says whether a problem is open, solved or a test.
_CATEGORY = re.compile(r"@\[[^\]]*?\bcategory ([\w ]+)")


@dataclass(frozen=True)
class OpenTheorem:
    # A theorem with a `sorry`, or an open instance or definition that nothing else uses.
    command: Command
    # The file up to the end of this statement, without the other holes that it does not need. If later tests
    # run its open definitions, a `sorry` and those tests follow.
    statement: str
    category: str | None


@dataclass(frozen=True)
class _Earlier:
    command: Command
    # The last part of the declared name. That is the only part that every use is sure to contain.
    name: str | None
    mentions: frozenset[str]
    has_hole: bool
    # False for an instance, a notation or an `open`, which can change a statement that does not name it.
    can_be_left_out: bool


def _mentions(source: Source, start: int, end: int) -> frozenset[str]:
    return frozenset(part for _, parts in source.identifiers(start, end) for part in parts)


def _as_earlier(source: Source, command: Command) -> _Earlier:
    return _Earlier(
        with_comment(source, command),
        name_parts(command.name)[-1] if command.name else None,
        _mentions(source, command.name_end or command.keyword_end, command.end),
        source.has_hole(command),
        command.keyword in (*PROOFS, "def", "abbrev", *TESTS),
    )


def _outline(source: Source) -> list[_Earlier]:
    """Describes each command of a file: what it mentions, and whether it can be left out.

    ProofNet states some exercises as named instances with no body. If such an instance mentions nothing that
    the file declares, it is taken for an exercise that later statements do not need.
    """
    commands = [_as_earlier(source, command) for command in source.commands]
    declared = {one.name for one in commands if one.command.keyword in DECLARATIONS - PROOFS}
    return [
        replace(one, can_be_left_out=True)
        if one.command.keyword == "instance"
        and one.name
        and open_body(source, one.command)
        and declared.isdisjoint(one.mentions)
        else one
        for one in commands
    ]


def _left_out(earlier: Sequence[_Earlier], mentions: frozenset[str]) -> Iterator[_Earlier]:
    """Yields the commands to leave out: other problems and what depends on them, unless they are needed."""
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
    """The text after a theorem, up to the last test of its open definitions, without the other problems."""
    tested: set[str | None] = set()
    for one in kept:
        if one.command.keyword not in PROOFS and (one.has_hole or not tested.isdisjoint(one.mentions)):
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


def without_unproved_helpers(text: str) -> str:
    """A row's text without the unproved theorems that its last statement does not need.

    Open definitions stay, and so does every theorem about one: together they are its specification.
    """
    source = Source(text)
    commands = _outline(source)
    last = max((place for place, one in enumerate(commands) if one.has_hole), default=0)
    earlier, specified = commands[:last], set[str | None]()
    for place, one in enumerate(earlier):
        is_open = one.has_hole and one.command.keyword not in PROOFS
        is_exercise = one.command.keyword == "instance" and one.can_be_left_out
        if (is_open and not is_exercise) or not specified.isdisjoint(one.mentions):
            specified.add(one.name)
            earlier[place] = replace(one, can_be_left_out=False)
    needed = frozenset().union(*(one.mentions for one in commands[last:]))
    return replaced(text, ((one.command, "") for one in _left_out(earlier, needed)))


def open_theorems(text: str) -> Iterator[OpenTheorem]:
    source = Source(text)
    commands = _outline(source)
    last_test = max((place for place, one in enumerate(commands) if one.command.keyword in TESTS), default=0)
    used = {name for one in commands if one.command.keyword not in TESTS for name in one.mentions}
    for place, this in enumerate(commands):
        command = source.commands[place]
        stands_alone = (
            command.keyword in ("instance", "def") and this.can_be_left_out and this.name not in used
        )
        if not (
            this.has_hole and (command.keyword in PROOFS or (stands_alone and open_body(source, command)))
        ):
            continue
        earlier, end = commands[:place], proof_start(source, command) or command.end
        others = list(_left_out(earlier, _mentions(source, command.name_end or command.keyword_end, end)))
        before = replaced(text[: command.outer_start], ((one.command, "") for one in others)).rstrip()
        own = text[command.outer_start : command.start + len(source.masked[command.start : end].rstrip())]
        if later := commands[place + 1 : last_test + 1]:
            starts = {one.command.start for one in others}
            kept = [one for one in earlier if one.command.start not in starts]
            if tests := _later_tests(source, [*kept, this], {one.name for one in others}, later):
                own += f" := sorry\n\n{tests}"
        category = _CATEGORY.search(source.masked, command.start, command.keyword_start)
        yield OpenTheorem(command, f"{before}\n\n{own}", category[1].strip() if category else None)
