"""Finds where a theorem's statement ends, and whether its proof refers to the theorem itself."""

import re

from leanref.syntax.header import name_parts
from leanref.syntax.lexer import words
from leanref.syntax.scanner import Command, Source

_OPEN, _CLOSE = "([{⟨⦃⟦", ")]}⟩⦄⟧"
_BINDERS = ("let", "letI", "have", "haveI", "let_fun")
_TOKEN = re.compile(
    rf"[{re.escape(_OPEN + _CLOSE)}]|:=|::?|←|(?<=\s)\|(?=\s|[^|>\n][^|\n]{{0,200}}=>)"
    rf"|{words('where', 'with', 'fun', 'λ', *_BINDERS)}"
)
_BINDS = re.compile(rf"{words(*_BINDERS, 'obtain', 'intro', 'fun', 'set', 'case', 'rec')}\s+\Z")
_TERMINATION = re.compile(words("termination_by", "decreasing_by"))


def proof_start(source: Source, command: Command) -> int | None:
    """The offset of the `:=`, `where` or first `|` that ends the statement."""
    masked = source.masked
    depth = bindings = 0
    in_type = False
    # The column of the arms of a `match` or `fun` in the statement itself.
    arms: int | None = None
    previous_end, previous = 0, ""
    for match in _TOKEN.finditer(masked, command.name_end or command.keyword_end, command.end):
        token, start = match[0], match.start()
        if token in _OPEN:
            depth += 1
        elif token in _CLOSE:
            depth = max(0, depth - 1)
        elif depth:
            continue
        elif token == ":":
            in_type = True
        elif token in _BINDERS:
            bindings += in_type
        elif token in (":=", "←") and bindings:
            bindings -= 1
        elif token in (":=", "where"):
            return start
        elif token == "|":
            column = source.column_of(start)
            if previous in ("with", "fun", "λ") and not masked[previous_end:start].strip():
                arms = column if arms is None else min(arms, column)
            elif previous == "with" and arms is None:
                arms = 0  # The first arm has no bar, so the later ones set no column.
            elif arms is None or column < arms:
                return start
        previous_end, previous = match.end(), token
    return None


def type_start(source: Source, command: Command) -> int:
    """The offset past the colon that follows the binders."""
    depth = 0
    for match in _TOKEN.finditer(source.masked, command.name_end, command.end):
        depth += (match[0] in _OPEN) - (match[0] in _CLOSE)
        if depth == 0 and match[0] == ":":
            return match.end()
    return command.name_end


def is_recursive(source: Source, command: Command, proof: int) -> bool:
    """Whether the proof refers to the theorem itself, as far as its text shows."""
    modifiers = source.modifiers(command)
    if "nonrec" in modifiers or not command.name:
        return False
    name = name_parts(command.name)
    if name[-1] not in source.text[proof : command.end]:
        return False
    terminates = _TERMINATION.search(source.masked, proof, command.end)
    by_cases = not source.masked.startswith(":=", proof)
    shadowed = "protected" in modifiers
    for offset, parts in source.identifiers(command.name_end, command.end):
        if name[-1] not in parts:
            continue
        parts = parts[: parts.index(name[-1]) + 1]
        is_field = source.masked[offset - 1] == "."
        if len(parts) == 1 and not is_field:
            shadowed |= offset < proof or bool(_BINDS.search(source.masked, max(0, offset - 20), offset))
            if not shadowed:
                return True
        elif offset > proof and (terminates or by_cases or (not is_field and parts == name[-len(parts) :])):
            return True
    return False
