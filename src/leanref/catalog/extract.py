"""Makes a core's task and reference from its Lean source."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from leanref.catalog.model import Reference
from leanref.catalog.pieces import Piece, origins_of, text_of
from leanref.catalog.scanner import OPENERS, SETTINGS, THEOREMS, Command, Source
from leanref.catalog.schema import Formal
from leanref.catalog.sources import did_you_mean
from leanref.catalog.tail import fits_recipe, recipe_end
from leanref.catalog.theorem import is_recursive, proof_start
from leanref.catalog.validate import Entry
from leanref.catalog.wording import phrase
from leanref.errors import InputError, Problem
from leanref.files.hashing import lf
from leanref.lean.header import join_name, name_parts


def needs_name(source: Source, command: Command, proof: int) -> bool:
    """Whether the theorem could not be an `example`, whatever its context."""
    return (
        len(name_parts(command.written_name)) > 1  # Its namespace is open in its statement and proof.
        or source.masked.startswith(".{", command.name_end)
        or is_recursive(source, command, proof)
    )


class Extraction:
    """One Lean core. Raises `InputError` with the cause where it cannot be extracted."""

    def __init__(self, entry: Entry, core: Formal, source: Source, target: Command) -> None:
        self.entry, self.core, self.source, self.target = entry, core, source, target
        self.context = Source(lf(core.context))
        if self.context.header_end:
            raise self._bad_field("context", "may not import; the imports are those of the source file")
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
        head = [self._glue(phrase(wording, "lean.header")), *self._header(), self._glue("\n")]
        lead = [piece for prefix in self._prefixes(self.target, self.named) for piece in self._prefix(prefix)]
        signature = self._signature()
        task = text_of(head) + self.context.text + "\n" + text_of(lead + signature)
        before = [*head, *self._context(), *self._helpers(), *lead]
        pieces = [*before, *signature, *self._proof(self.target, self.proof, self.named), self._glue("\n")]
        line = text_of(before).count("\n") + 1
        reference = Reference(text_of(pieces), origins_of(pieces), line, self.core.compare_with_source)
        return task + phrase(wording, "lean.slot"), reference

    def _copy(self, start: int, end: int) -> Piece:
        return Piece.copy(self.source, self.core.source_file, start, end)

    def _glue(self, text: str, command: Command | None = None) -> Piece:
        line = self.source.line_of((command or self.target).keyword_start)
        return Piece(text, self.core.source_file, line)

    def _bad_source(self, command: Command, message: str) -> InputError:
        line = self.source.line_of(command.keyword_start)
        return InputError(Problem(f"{command.name} {message}", self.core.source_file, line))

    def _bad_field(self, field: str, message: str) -> InputError:
        return InputError(self.entry.problem(f"{field} {message}", field))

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

    def _header(self) -> Iterator[Piece]:
        source, position = self.source, 0
        for line in str(source.header).splitlines():
            found = source.masked.find(line.rpartition(" ")[2], position, source.header_end)
            position = max(position, found)
            yield Piece(f"{line}\n", self.core.source_file, source.line_of(position))
            position += len(line.rpartition(" ")[2]) if found >= 0 else 0

    def _prefixes(self, theorem: Command, named: bool) -> Iterator[Command]:
        """The `… in` commands to carry over. The benchmark carries none, so its references get few."""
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
        return [self._copy(prefix.start, prefix.end), self._glue("\n", prefix)]

    def _statement_end(self, command: Command, proof: int) -> int:
        end = command.name_end + len(self.source.text[command.name_end : proof].rstrip())
        code_end = command.name_end + len(self.source.masked[command.name_end : proof].rstrip())
        # A line comment would swallow the `:=` that is put after it.
        return code_end if "--" in self.source.text[code_end:end].rpartition("\n")[2] else end

    def _signature(self) -> list[Piece]:
        target, end = self.target, self._statement_end(self.target, self.proof)
        if not self.named:
            return [self._glue("example"), self._copy(target.name_end, end)]
        in_namespace = self.context.last_namespace or len(name_parts(target.written_name)) > 1
        kept = {"nonrec", "protected"} if in_namespace else {"nonrec"}
        if self.source.header.is_module:
            kept |= {"private", "public", "meta"}
        modifiers = "".join(f"{word} " for word in self.source.modifiers(target) if word in kept)
        return [self._glue(modifiers), self._copy(target.keyword_start, end)]

    def _proof(self, command: Command, start: int, named: bool) -> list[Piece]:
        source, end = self.source, command.end
        by_recipe = not named and fits_recipe(source, command, start)
        if by_recipe:
            end = recipe_end(source, command, self._declared)
        # Indentation has meaning, so a block that starts on the line of a `:=` that moves must not move.
        first_line = source.masked[start : command.end].partition("\n")
        if by_recipe and not (first_line[2] and _would_misalign(source, command, start)):
            gap = " "
        elif named or not (first_line[2] and re.search(r"[|·]|\b(?:by|do|calc|where) +\S", first_line[0])):
            return [self._copy(self._statement_end(command, start), end)]
        else:
            gap = "\n" + " " * source.column_of(start)
        return [self._glue(gap, command), self._copy(start, end)]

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
            # The benchmark drops attributes. But a helper that no proof names works through them.
            if source.has_attributes(helper) and (
                self.named
                or not self._by_recipe(helper)
                or _last_part(helper) not in self._mentions(helper.end, self.target.end)
            ):
                start = helper.start + source.code(helper).index("@[")
                yield self._copy(start, source.masked.rindex("]", start, helper.keyword_start) + 1)
                yield self._glue("\n", helper)
            yield self._glue(
                "private nonrec " if "nonrec" in source.modifiers(helper) else "private ", helper
            )
            yield self._copy(helper.keyword_start, self._statement_end(helper, proof))
            yield from self._proof(helper, proof, False)
            yield self._glue("\n\n", helper)

    def _context(self) -> Iterator[Piece]:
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
                yield self._glue("\n")
            yield from self._insertion(index)
            yield self._glue("\n")
            position = at
        yield self._authored(context.text[position:], "context")
        yield self._glue("\n")
        if places:
            self._check_insertions(sorted(places))

    def _authored(self, text: str, *field: str | int) -> Piece:
        return Piece(text, self.entry.document.name, self.entry.line_of(*field))

    def _insertion(self, index: int) -> Iterator[Piece]:
        """Each paragraph that the source still has points there, and any other at the catalog."""
        position = 0
        for paragraph in re.split(r"(?<=\n\n)", self._inserted[index].text):
            found = self.source.text.find(paragraph.rstrip(), position, self.target.start)
            if found < 0:
                yield self._authored(paragraph, "reference_text", index, "text")
            else:
                position = found + len(paragraph.rstrip())
                yield replace(self._copy(found, position), text=paragraph)

    @cached_property
    def _inserted(self) -> list[Source]:
        return [Source(lf(insertion.text).rstrip() + "\n") for insertion in self.core.reference_text]

    def _check_insertions(self, places: list[tuple[int, int]]) -> None:
        """Text that the task lacks must not change the statement, or a check would vouch for another one."""
        statement = self._mentions(self.target.name_end, self.proof)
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
                if command.keyword not in THEOREMS and _last_part(command) in statement:
                    cause = f"declares {command.written_name}, which the statement uses; move it to context"
                    raise self._bad_field("reference_text", cause)


def _last_part(command: Command) -> str | None:
    return name_parts(command.name)[-1] if command.name else None


def _depth_never_falls(commands: list[Command]) -> bool:
    depth = 0
    for command in commands:
        if command.keyword in OPENERS or command.keyword == "end":
            parts = max(1, len(name_parts(command.written_name)))
            depth += -parts if command.keyword == "end" else parts
            if depth < 0:
                return False
    return True


def _would_misalign(source: Source, command: Command, proof: int) -> bool:
    """Whether the recipe, by moving the proof's first line, would part a tactic from those below it."""
    line, _, rest = source.masked[proof : command.end].partition("\n")
    before = source.masked[command.keyword_start : proof]
    if "\n" in before and before.endswith(" ") and before[-2:-1].strip():
        return False
    tactic = re.search(r"\b(?:by|do) +(?=\S)", line)
    below = re.match(r"(?: *\n)*( *)", rest)
    return bool(tactic and below and len(below[1]) >= source.column_of(proof) + tactic.end())
