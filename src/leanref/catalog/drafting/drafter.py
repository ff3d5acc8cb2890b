"""Drafts theorems with Lean's help: asks what each one uses, checks its draft, and widens one that fails."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from leanref.catalog.drafting.compiled import Compiled, Printed
from leanref.catalog.drafting.draft import Fields, drafts, generated_drafts, generator_of
from leanref.catalog.drafting.library import Library, Theorem
from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.syntax.scanner import THEOREMS, Source


@dataclass(frozen=True)
class Failure:
    message: str
    # False where more context cannot help, as for a proof that is `sorry`.
    may_be_too_narrow: bool


class Lean(Protocol):
    def compile(self, sources: Mapping[str, Source]) -> dict[str, Compiled | str]:
        """Builds each file, and returns by its path what Lean knows of it, or why it cannot be built."""

    def statements(self, path: str, names: Sequence[str]) -> dict[str, Printed]: ...

    def check(self, cores: Sequence[Fields]) -> list[Failure | None]: ...


class Drafter:
    """Drafts cores. Without `lean`, a draft relies on the names in the text alone, and is not checked."""

    def __init__(self, library: Library, lean: Lean | None, warn: Callable[[str], None]) -> None:
        self._library, self._lean, self._warn = library, lean, warn
        self._compiled: dict[str, Compiled | str] = {}

    def _compile(self, paths: Iterable[str]) -> None:
        new = {path: self._library.sources[path] for path in paths if path not in self._compiled}
        if self._lean and new:
            self._compiled |= (answers := self._lean.compile(new))
            for path, answer in answers.items():
                if isinstance(answer, str):
                    self._warn(f"{path}: its drafts go by names and are unchecked, since {answer}")

    def checks(self, theorem: Theorem) -> bool:
        return isinstance(self._compiled.get(theorem.path), Compiled)

    def found(self, theorem: Theorem) -> Theorem:
        """Returns `theorem`, or raises if its file neither writes it out nor, as Lean shows, generates it."""
        if not theorem.written:
            self._compile([theorem.path])
            compiled = self._compiled.get(theorem.path)
            if not (isinstance(compiled, Compiled) and compiled.named(theorem.name)):
                raise self._library.lacking(theorem.name)
        return theorem

    def generated_in(self, paths: Sequence[str]) -> Iterator[Theorem]:
        """The public theorems that these files generate from others."""
        self._compile(paths := list(filter(self._library.may_generate, paths)))
        for path in paths:
            source, compiled = self._library.sources[path], self._compiled.get(path)
            if not isinstance(compiled, Compiled):
                continue
            for command in source.commands:
                declared = compiled.declared(command.outer_start, command.end)
                if command.keyword in {*THEOREMS, "attribute"} and all(one.is_theorem for one in declared):
                    # Look only before the keyword, where attributes generate theorems. Declarations after it
                    # come from `where` or `let rec`.
                    end = command.end if command.keyword == "attribute" else command.keyword_end
                    names = (one.name for one in compiled.declared(command.outer_start, end))
                    yield from (
                        Theorem(name, path)
                        for name in names
                        if name != command.name and compiled.constants[name].user_name == name
                    )

    def _print(self, theorems: Sequence[Theorem]) -> dict[tuple[str, str], Printed]:
        """Has Lean print the statements of those theorems that are generated. The keys are (file, name)."""
        wanted: dict[str, dict[str, str]] = {}
        for theorem in theorems:
            compiled = self._compiled.get(theorem.path)
            constant = compiled.named(theorem.name) if isinstance(compiled, Compiled) else None
            if constant and constant.is_theorem and not theorem.written:
                wanted.setdefault(theorem.path, {})[constant.name] = theorem.name
        return {
            (path, names[name]): printed
            for path, names in wanted.items()
            for name, printed in (self._lean.statements(path, list(names)) if self._lean else {}).items()
        }

    def _drafts(self, theorem: Theorem, printed: Printed | None) -> Iterator[Fields]:
        """Returns a theorem's drafts, narrowest first. There is at least one, or else this raises."""
        name, source = theorem.name, self._library.sources[theorem.path]
        answer = self._compiled.get(theorem.path)
        compiled = answer if isinstance(answer, Compiled) else None
        if theorem.written:
            return drafts(source, *theorem.written, compiled)
        if not compiled:
            if not self._library.may_generate(theorem.path):
                raise self._library.lacking(name)
            cause = answer or "--no-check was given"
            raise InputError(
                Problem(f"does not write out {name}, and Lean cannot look for it: {cause}", theorem.path)
            )
        if not (constant := compiled.named(name)):
            raise self._library.lacking(name)
        if not printed or not (generator := generator_of(source, compiled, constant)):
            cause = "is one of Lean's own auxiliary theorems" if printed else "is not a theorem"
            raise InputError(Problem(f"{name} {cause}", theorem.path))
        found = generated_drafts(source, generator, compiled, printed)
        if not (first := next(found, None)):
            cause = "is generated by a command that its statement needs, so its task would hold the answer"
            raise InputError(
                Problem(f"{name} {cause}", theorem.path, source.line_of(generator.keyword_start))
            )
        return chain([first], found)

    def draft(self, theorems: Sequence[Theorem]) -> list[tuple[Fields, Failure | None]]:
        """For each theorem, the narrowest draft that passes; or else a draft that fails, and why it does."""
        self._compile(theorem.path for theorem in theorems)
        printed, problems, draft_streams = self._print(theorems), Problems(), []
        for theorem in theorems:
            with problems.collect():
                draft_streams.append(
                    _distinct_cores(theorem, self._drafts(theorem, printed.get((theorem.path, theorem.name))))
                )
        problems.refuse()
        results: list[tuple[Fields, Failure | None]] = [(next(stream), None) for stream in draft_streams]
        trying = {index: results[index][0] for index, theorem in enumerate(theorems) if self.checks(theorem)}
        while self._lean and trying:
            tried, trying = trying, {}
            for index, failure in zip(tried, self._lean.check(list(tried.values())), strict=True):
                # Keep the first failure, unless a wider draft passes or fails for a reason that more context
                # cannot mend, which tells the user more.
                if not failure or not failure.may_be_too_narrow or not results[index][1]:
                    results[index] = (tried[index], failure)
                if failure and failure.may_be_too_narrow and (wider := next(draft_streams[index], None)):
                    trying[index] = wider
        return results


def _distinct_cores(theorem: Theorem, found: Iterable[Fields]) -> Iterator[Fields]:
    seen = []
    for fields in found:
        if fields not in seen:
            seen.append(fields)
            yield {"declaration": theorem.name, "source_file": theorem.path, **fields}
