"""Builds what precedes a core's target: the imports, the context, and text that only the reference has."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from leanref.catalog.model import Reference
from leanref.catalog.pieces import Piece, origins_of, text_of
from leanref.catalog.schema import Formal
from leanref.catalog.validate import Entry
from leanref.catalog.wording import phrase
from leanref.errors import InputError
from leanref.files.hashing import lf
from leanref.syntax.header import name_parts
from leanref.syntax.scanner import OPENERS, SETTINGS, THEOREMS, Command, Source


class Frame:
    """The base class for building a core's task and reference around its target.

    It raises `InputError` if the core cannot be extracted.
    """

    def __init__(self, entry: Entry, core: Formal, source: Source, target: Command) -> None:
        self.entry, self.core, self.source, self.target = entry, core, source, target
        self.context = Source(lf(core.context))
        if self.context.header_end:
            raise self._bad_field("context", "may not import; the imports are those of the source file")

    def _task_and_reference(
        self,
        wording: Mapping[str, Any],
        helpers: Sequence[Piece],
        lead: Sequence[Piece],
        signature: Sequence[Piece],
        proof: Sequence[Piece],
    ) -> tuple[str, Reference]:
        """The task and the reference. `lead` holds the commands that `in` joins to the target."""
        head = [self._added_text(phrase(wording, "lean.header")), *self._header(), self._added_text("\n")]
        task = text_of(head) + self.context.text + "\n" + text_of([*lead, *signature])
        before = [*head, *self._context(Source(text_of(signature))), *helpers, *lead]
        pieces = [*before, *signature, *proof, self._added_text("\n")]
        line = text_of(before).count("\n") + 1
        reference = Reference(text_of(pieces), origins_of(pieces), line, self.core.compare_with_source)
        return task + phrase(wording, "lean.slot"), reference

    def _copy(self, start: int, end: int) -> Piece:
        return Piece.copy(self.source, self.core.source_file, start, end)

    def _added_text(self, text: str, command: Command | None = None) -> Piece:
        line = self.source.line_of((command or self.target).keyword_start)
        return Piece(text, self.core.source_file, line)

    def _bad_field(self, field: str, message: str) -> InputError:
        return InputError(self.entry.problem(f"{field} {message}", field))

    def _header(self) -> Iterator[Piece]:
        source, position = self.source, 0
        for line in str(source.header).splitlines():
            found = source.masked.find(line.rpartition(" ")[2], position, source.header_end)
            position = max(position, found)
            yield Piece(f"{line}\n", self.core.source_file, source.line_of(position))
            position += len(line.rpartition(" ")[2]) if found >= 0 else 0

    def _context(self, signature: Source) -> Iterator[Piece]:
        """The context, with the reference's own text between its commands."""
        context, position = self.context, 0
        boundaries = [(context.line_of(c.outer_start), c.outer_start) for c in context.commands]
        places = []
        for index, insertion in enumerate(self.core.reference_text):
            later = (at for line, at in boundaries if line > (insertion.after_line or 0))
            end = len(context.text)
            places.append((end if insertion.after_line is None else next(later, end), index))
        for at, index in sorted(places):
            yield self._authored(context.text[position:at], "context")
            if at > position and not context.text[position:at].endswith("\n"):
                yield self._added_text("\n")
            yield from self._insertion(index)
            yield self._added_text("\n")
            position = at
        yield self._authored(context.text[position:], "context")
        yield self._added_text("\n")
        if places:
            self._check_insertions(sorted(places), signature)

    def _authored(self, text: str, *field: str | int) -> Piece:
        return Piece(text, self.entry.document.name, self.entry.line_of(*field))

    def _insertion(self, index: int) -> Iterator[Piece]:
        """Yields one entry of `reference_text`, paragraph by paragraph.

        A paragraph's origin is the source file if that still has it, and otherwise the catalog.
        """
        position = 0
        for paragraph in re.split(r"(?<=\n\n)", self._inserted[index].text):
            found = self.source.text.find(paragraph.rstrip(), position, self.target.end)
            if found < 0:
                yield self._authored(paragraph, "reference_text", index, "text")
            else:
                position = found + len(paragraph.rstrip())
                yield replace(self._copy(found, position), text=paragraph)

    @cached_property
    def _inserted(self) -> list[Source]:
        return [Source(lf(insertion.text).rstrip() + "\n") for insertion in self.core.reference_text]

    def _check_insertions(self, places: list[tuple[int, int]], signature: Source) -> None:
        """Refuses `reference_text` that could change the statement.

        The task lacks that text, so a check of the reference would vouch for a statement that is not the
        task's.
        """
        for at, index in places:
            inserted = self._inserted[index]
            following = [c for c in self.context.commands if c.outer_start >= at]
            # A setting in a section that the context closes later does not reach the target.
            lasts = _depth_never_falls(following)
            for command in inserted.commands:
                outermost = command.parent is None
                if (outermost and (command.keyword == "end" or (lasts and command.keyword in SETTINGS))) or (
                    command is inserted.last_scope
                ):
                    cause = f"has `{command.keyword}`, which could change the statement; move it to context"
                    raise self._bad_field("reference_text", cause)
                if command.keyword not in THEOREMS and self._is_used(command, at, signature):
                    cause = f"declares {command.written_name}, which the statement uses; move it to context"
                    raise self._bad_field("reference_text", cause)

    def _is_used(self, command: Command, at: int, signature: Source) -> bool:
        """Whether the statement names what `command` declares, if it is inserted at offset `at` of the
        context.

        Names that only Lean can resolve, like `x.size`, are left to the check that compares the task with its
        source. If a core opts out of that comparison, any name with the same last part counts as a use.
        """
        declared, target = name_parts(command.name or ""), signature.commands[-1]
        written = list(signature.identifiers(target.name_end or target.keyword_end, len(signature.text)))
        if not declared or not any(declared[-1] in parts for _, parts in written):
            return False
        if not self.core.compare_with_source:
            return True
        if not command.written_name.startswith("_root_."):
            declared = [*Source(self.context.text[:at]).last_namespace, *declared]
        inside = [*self.context.last_namespace, *name_parts(target.written_name)[:-1]]
        return any(
            [*inside[:length], *parts][: len(declared)] == declared
            for offset, parts in written
            if signature.masked[offset - 1] != "."
            for length in range(min(len(inside) + 1, len(declared)))
        )


def _depth_never_falls(commands: list[Command]) -> bool:
    depth = 0
    for command in commands:
        if command.keyword in OPENERS or command.keyword == "end":
            parts = max(1, len(name_parts(command.written_name)))
            depth += -parts if command.keyword == "end" else parts
            if depth < 0:
                return False
    return True
