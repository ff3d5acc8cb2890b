"""Builds the task and reference for a theorem that an attribute such as `to_additive` generates.

Such a theorem has no text of its own, so the core gives the statement. Its `reference_text` ends with the
command that generates the theorem, and the reference's proof applies that theorem.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from leanref.catalog.frame import Frame
from leanref.catalog.model import Reference
from leanref.catalog.schema import Formal
from leanref.files.hashing import lf
from leanref.syntax.lexer import mask
from leanref.syntax.scanner import Command, Source

_OPEN, _CLOSE = "([{⦃", ")]}⦄"
_TOKEN = re.compile(f"[{re.escape(_OPEN + _CLOSE)}:]")


def generator_in(source: Source, core: Formal) -> Command:
    """The source's command that ends the core's `reference_text`, or else a dummy for the whole file."""
    text = lf(core.reference_text[-1].text) if core.reference_text else ""
    for last in reversed(Source(text).commands):
        if last.keyword != "end" and (at := source.text.find(text[last.start : last.end])) >= 0:
            return next((command for command in source.commands if command.end > at), last)
    return Command("", 0, 0, 0, len(source.text))


def _arguments(statement: str) -> Iterator[str]:
    """The names that a statement binds before its colon, with `_` for each instance."""
    masked, depth, start, colon = mask(statement).text, 0, 0, 0
    for match in _TOKEN.finditer(masked):
        if match[0] in _OPEN:
            start, colon = (start, colon) if depth else (match.end(), 0)
            depth += 1
        elif match[0] in _CLOSE:
            depth -= 1
            if depth == 0:
                yield from ["_"] if match[0] == "]" else statement[start : colon or match.start()].split()
        elif depth == 0:
            return
        elif depth == 1 and not colon:
            colon = match.start()


class Generated(Frame):
    def build(self, wording: Mapping[str, Any]) -> tuple[str, Reference]:
        """The task and the reference."""
        statement = lf(self.core.generated_statement or "").strip()
        signature = self._authored(f"example {statement}", "generated_statement")
        proof = " ".join([f" :=\n  @_root_.{self.core.declaration}", *_arguments(statement)])
        return self._task_and_reference(wording, [], [], [signature], [self._added_text(proof)])
