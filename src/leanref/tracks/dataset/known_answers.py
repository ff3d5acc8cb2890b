"""Fills a statement's open answers with the true ones, which a dataset gives in a comment or a column."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace

from leanref.errors import InputError
from leanref.syntax.edits import replaced
from leanref.syntax.scanner import Command, Source
from leanref.syntax.theorem import proof_start

# PutnamBench gives each answer in the comment that follows its definition.
_COMMENT = re.compile(r"(?:\s*+--[^\n]*+)(?:\n[ \t]*+--[^\n]*+)*+")
_SUFFIX = "_solution"


def open_body(source: Source, command: Command) -> int | None:
    """The offset of a command's `:=`, if its whole body is `sorry` or `by sorry`."""
    start = proof_start(source, command) if source.has_hole(command) else None
    return (
        start
        if start and source.masked[start + 2 : command.end].split() in (["sorry"], ["by", "sorry"])
        else None
    )


def _open_answers(source: Source) -> list[Command]:
    return [
        one
        for one in source.commands
        if (one.keyword == "abbrev" or (one.keyword == "def" and one.written_name.endswith(_SUFFIX)))
        and open_body(source, one)
    ]


def with_comment(source: Source, command: Command) -> Command:
    """The command, made longer by the comment that has its answer, if there is one."""
    is_answer = command.written_name.endswith(_SUFFIX) and command.keyword in ("abbrev", "def")
    comment = _COMMENT.match(source.text, command.end) if is_answer and open_body(source, command) else None
    return replace(command, end=comment.end()) if comment else command


def _filled(source: Source, command: Command, answer: str) -> str:
    text, start = source.text, command.keyword_start
    marked = "" if "noncomputable" in source.modifiers(command) else "noncomputable "
    answer = textwrap.dedent(answer).strip()
    body = f"\n{textwrap.indent(answer, '  ')}" if "\n" in answer else f" {answer}"
    return f"{text[command.outer_start : start]}{marked}{text[start : open_body(source, command)]}:={body}"


def _items(listed: str) -> list[str]:
    """Splits a list at its outer commas, so `[a, f (b, c)]` has two items. CombiBench lists answers so."""
    items, depth = [""], 0
    for character in listed.strip().removeprefix("[").removesuffix("]"):
        depth += (character in "([{⟨") - (character in ")]}⟩")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return items


def with_answers(text: str, given: Sequence[str]) -> tuple[str, str | None]:
    """Returns the target with its answer comments removed, and the target with its answers filled in.

    The second is None if the answers are not known. `given` has the answers from a column, in order. It is
    ignored if the target has no open answers, or if comments give them.
    """
    if _SUFFIX not in text and not (given and "abbrev" in text):
        return text, None
    source = Source(text)
    holes = _open_answers(source)
    if commented := [(one, whole) for one in holes if (whole := with_comment(source, one)) is not one]:
        hidden = [(whole, text[one.outer_start : one.end]) for one, whole in commented]
        filled = [
            (whole, _filled(source, one, re.sub(r"(?m)^[ \t]*--", "", text[one.end : whole.end])))
            for one, whole in commented
        ]
        return replaced(text, hidden), replaced(text, filled)
    if not (holes and given):
        return text, None
    answers = _items(given[0]) if len(holes) > len(given) == 1 else given
    if len(answers) != len(holes):
        names = ", ".join(one.written_name for one in holes)
        raise InputError(f"the statement leaves open {names}, but the number of answers is {len(answers)}")
    return text, replaced(
        text, ((one, _filled(source, one, said)) for one, said in zip(holes, answers, strict=True))
    )
