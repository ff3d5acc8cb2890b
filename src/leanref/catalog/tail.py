"""Reproduces the extra text that the benchmark's own extractor (its "recipe") copies after a proof.

The recipe ends a theorem at the next named declaration, not where Lean does, so its references include the
comments and commands in between. Published hashes depend on those bytes, so they are kept, unless they could
not have compiled.
"""

import re

from leanref.syntax.header import name_parts
from leanref.syntax.lexer import words
from leanref.syntax.scanner import THEOREMS, Command, Source

_STOP = re.compile(
    r"^(?:end\b|[ \t]*(?:@\[[^\]\n]*\][ \t]*)*(?:(?:noncomputable|private|protected|local|unsafe)[ \t]+)*"
    r"(?:theorem|lemma|def|abbrev|structure|class|inductive|opaque|axiom|instance)[ \t]+[A-Za-z_])",
    re.MULTILINE,
)
_FORBIDDEN = re.compile(words("sorry", "admit", "axiom", "unsafe", "#exit"))


def fits_recipe(source: Source, command: Command, proof: int) -> bool:
    """Whether the benchmark's recipe can extract this theorem at all."""
    line_start = command.keyword_start - source.column_of(command.keyword_start)
    return (
        command.keyword in THEOREMS
        and not source.header.is_module
        and not source.text[line_start : command.keyword_start].strip()
        and bool(re.fullmatch(r"[A-Za-z_][\w']*", command.written_name, re.ASCII))
        and source.masked.startswith(":=", proof)
    )


def recipe_end(source: Source, command: Command, available: set[str]) -> int:
    """Where the copied text ends. `available` has the last parts of the names that the reference declares."""
    stop = _STOP.search(source.masked, command.end)
    end = command.end + len(source.text[command.end : stop.start() if stop else None].rstrip())
    if end == command.end:
        return end
    docstring = source.text.rfind("\n/--", command.end, end) + 1
    if docstring and source.documentation.get(docstring) == end:
        end = command.end + len(source.text[command.end : docstring].rstrip())
    copied = [other for other in source.commands if command.end <= other.outer_start < end]
    if not copied:
        return end
    if any(other.end > end or other.name or other.keyword in ("end", "mutual") for other in copied):
        return command.end
    lacking = {name_parts(name)[-1] for name in source.declarations} - available
    for other in copied:
        if other.keyword not in ("section", "namespace") and any(
            lacking.intersection(parts) for _, parts in source.identifiers(other.outer_start, other.end)
        ):
            return command.end
    return command.end if _FORBIDDEN.search(source.masked, command.end, end) else end
