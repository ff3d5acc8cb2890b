"""Makes a core's task and reference from its Lean source."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from leanref.catalog.frame import Frame
from leanref.catalog.model import Reference
from leanref.catalog.pieces import Piece
from leanref.catalog.schema import Formal
from leanref.catalog.sources import did_you_mean
from leanref.catalog.tail import fits_recipe, recipe_end
from leanref.catalog.validate import Entry
from leanref.errors import InputError, Problem
from leanref.syntax.header import join_name, name_parts
from leanref.syntax.scanner import THEOREMS, Command, Source
from leanref.syntax.theorem import is_recursive, proof_start


def needs_name(source: Source, command: Command, proof: int) -> bool:
    """Whether the theorem has to keep its name, because it would not work as an `example` in any context."""
    return (
        # A dotted name opens its namespace in the statement and the proof.
        len(name_parts(command.written_name)) > 1
        or source.masked.startswith(".{", command.name_end)
        or is_recursive(source, command, proof)
    )


class Extraction(Frame):
    """A core whose theorem is written out in its source."""

    def __init__(self, entry: Entry, core: Formal, source: Source, target: Command) -> None:
        super().__init__(entry, core, source, target)
        self.proof = self._proof_start(target)
        self.named = (
            core.named_target
            or needs_name(source, target, self.proof)
            # An `example` ignores `include`.
            or any(
                command.keyword == "include"
                for command in (*self.context.commands, *self._prefixes(target, True))
            )
        )

    def build(self, wording: Mapping[str, Any]) -> tuple[str, Reference]:
        """The task and the reference."""
        lead = [piece for prefix in self._prefixes(self.target, self.named) for piece in self._prefix(prefix)]
        proof = self._proof(self.target, self.proof, self.named)
        return self._task_and_reference(wording, list(self._helpers()), lead, self._signature(), proof)

    def _bad_source(self, command: Command, message: str) -> InputError:
        line = self.source.line_of(command.keyword_start)
        return InputError(Problem(f"{command.name} {message}", self.core.source_file, line))

    def _proof_start(self, command: Command) -> int:
        if command.keyword not in THEOREMS:
            raise self._bad_source(command, f"is declared with `{command.keyword}`, and is not a theorem")
        start = proof_start(self.source, command)
        if start is None or self.source.masked[start : command.end] in (":=", "where", "|"):
            raise self._bad_source(command, "has no proof after its statement")
        if command.parent and command.parent.keyword == "mutual":
            used = self._mentions(start, command.end)
            for other in self.source.commands:
                if other.parent is command.parent and other is not command and _last_part(other) in used:
                    cause = f"is proved by mutual recursion with {other.name}, so it cannot stand alone"
                    raise self._bad_source(command, f"{cause}; state it again after the `mutual` block")
        return start

    def _mentions(self, start: int, end: int) -> set[str]:
        return {part for _, parts in self.source.identifiers(start, end) for part in parts}

    def _prefixes(self, theorem: Command, named: bool) -> Iterator[Command]:
        """Yields the `… in` prefixes of a theorem that its extracted text keeps.

        The benchmark keeps none, so a theorem that its recipe could extract keeps as few as possible.
        """
        variables = self._in_context("variable")
        for prefix in theorem.prefixes:
            arguments = self._mentions(prefix.keyword_end, prefix.end - len("in"))
            variables |= arguments if prefix.keyword == "variable" else set()
            if prefix.keyword in ("include", "omit"):
                wanted = (named or theorem is not self.target) and bool(arguments & variables)
            elif prefix.keyword == "set_option" and self._by_recipe(theorem):
                wanted = named
            else:
                wanted = named or not arguments <= self._in_context(prefix.keyword) | {"scoped"}
            if wanted and not prefix.keyword.startswith("#"):
                yield prefix

    def _by_recipe(self, theorem: Command) -> bool:
        return fits_recipe(self.source, theorem, self._proof_start(theorem))

    def _in_context(self, keyword: str) -> set[str]:
        """The names in the context's commands of one kind."""
        commands = (command for command in self.context.commands if command.keyword == keyword)
        found = (self.context.identifiers(command.keyword_end, command.end) for command in commands)
        return {part for identifiers in found for _, parts in identifiers for part in parts}

    def _prefix(self, prefix: Command) -> list[Piece]:
        return [self._copy(prefix.start, prefix.end), self._added_text("\n", prefix)]

    def _statement_end(self, command: Command, proof: int) -> int:
        end = command.name_end + len(self.source.text[command.name_end : proof].rstrip())
        code_end = command.name_end + len(self.source.masked[command.name_end : proof].rstrip())
        # A line comment would swallow the `:=` that is put after it.
        return code_end if "--" in self.source.text[code_end:end].rpartition("\n")[2] else end

    def _signature(self) -> list[Piece]:
        target, end = self.target, self._statement_end(self.target, self.proof)
        if not self.named:
            return [self._added_text("example"), self._copy(target.name_end, end)]
        in_namespace = self.context.last_namespace or len(name_parts(target.written_name)) > 1
        kept = {"nonrec", "protected"} if in_namespace else {"nonrec"}
        if self.source.header.is_module:
            kept |= {"private", "public", "meta"}
        modifiers = "".join(f"{word} " for word in self.source.modifiers(target) if word in kept)
        return [self._added_text(modifiers), self._copy(target.keyword_start, end)]

    def _proof(self, command: Command, start: int, named: bool) -> list[Piece]:
        source, end = self.source, command.end
        by_recipe = not named and fits_recipe(source, command, start)
        if by_recipe:
            end = recipe_end(source, command, self._declared)
        # Indentation has meaning in Lean. If a block starts on the line of the `:=`, it must keep its column.
        first_line = source.masked[start : command.end].partition("\n")
        if by_recipe and not (first_line[2] and _would_misalign(source, command, start)):
            gap = " "
        elif named or not (first_line[2] and re.search(r"[|·]|\b(?:by|do|calc|where) +\S", first_line[0])):
            return [self._copy(self._statement_end(command, start), end)]
        else:
            gap = "\n" + " " * source.column_of(start)
        return [self._added_text(gap, command), self._copy(start, end)]

    @cached_property
    def _declared(self) -> set[str]:
        names = [*self.context.declarations, *self.core.reference_helpers]
        return {name_parts(name)[-1] for name in names}

    def _helpers(self) -> Iterator[Piece]:
        source, previous = self.source, -1
        for name in self.core.reference_helpers:
            parts = name_parts(name)
            candidates = (join_name(parts), join_name([*self.target.namespace, *parts]))
            helper = next(filter(None, map(source.declarations.get, candidates)), None)
            if helper is None:
                hint = did_you_mean(name, source.declarations)
                raise self._bad_field("reference_helpers", f"has {name}, which the source file lacks{hint}")
            if not previous < helper.start < self.target.start:
                raise self._bad_field(
                    "reference_helpers", f"should be earlier theorems in source order: {name}"
                )
            if helper.namespace != self.target.namespace:
                raise self._bad_field("reference_helpers", f"has {name}, which is in another namespace")
            previous, proof = helper.start, self._proof_start(helper)
            for prefix in self._prefixes(helper, self.named):
                yield from self._prefix(prefix)
            # The benchmark drops a helper's attributes. They are kept here where they may be needed, as when
            # no proof names the helper, so that it can only act through them.
            if source.has_attributes(helper) and (
                self.named
                or not self._by_recipe(helper)
                or _last_part(helper) not in self._mentions(helper.end, self.target.end)
            ):
                start = helper.start + source.code(helper).index("@[")
                yield self._copy(start, source.masked.rindex("]", start, helper.keyword_start) + 1)
                yield self._added_text("\n", helper)
            yield self._added_text(
                "private nonrec " if "nonrec" in source.modifiers(helper) else "private ", helper
            )
            yield self._copy(helper.keyword_start, self._statement_end(helper, proof))
            yield from self._proof(helper, proof, False)
            yield self._added_text("\n\n", helper)


def _last_part(command: Command) -> str | None:
    return name_parts(command.name)[-1] if command.name else None


def _would_misalign(source: Source, command: Command, proof: int) -> bool:
    """Whether moving the proof's first line, as the recipe does, would misalign a tactic with the next."""
    line, _, rest = source.masked[proof : command.end].partition("\n")
    before = source.masked[command.keyword_start : proof]
    if "\n" in before and before.endswith(" ") and before[-2:-1].strip():
        return False
    tactic = re.search(r"\b(?:by|do) +(?=\S)", line)
    below = re.match(r"(?: *\n)*( *)", rest)
    return bool(tactic and below and len(below[1]) >= source.column_of(proof) + tactic.end())
