"""Works out why an item did not pass: its own fault, or a broken declaration or file that it needs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from leanref.catalog.model import Core
from leanref.catalog.sources import Sources
from leanref.jobs.kind import Outcome
from leanref.jobs.references import in_users_files
from leanref.lean.project.files import Project
from leanref.lean.verdict import Diagnostic
from leanref.syntax.header import name_parts
from leanref.syntax.scanner import Command

_USES_SORRY = re.compile(r"declaration uses [`']sorry")
_UNKNOWN = re.compile(r"[Uu]nknown (?:identifier|constant) [`']([^`\s]+)[`']|identifier `(\S+)` is unknown")
_MAX_DIAGNOSTICS = 10


@dataclass(frozen=True)
class _Place:
    """A command of a Lean file, or the whole file if `line` is None."""

    file: str
    line: int | None = None
    declaration: str | None = None


_Errors = dict[_Place, list[Diagnostic]]


class Blame:
    """Finds what blocks each item of a job, and collects those declarations and files in `culprits`."""

    def __init__(self, project: Project, cores: Mapping[str, Core] | None) -> None:
        self._sources, self._cores = Sources(project), cores
        self._starts: dict[str, list[int]] = {}
        self._ids: dict[_Place, list[str]] = defaultdict(list)
        self._own: dict[str, _Place] = {}
        self._is_indexed = False
        # Each culprit's place and errors, keyed by the name that `blocked_by` gives it.
        self.culprits: dict[str, dict[str, Any]] = {}

    def blocked_by(self, outcome: Outcome) -> list[str]:
        """The names of the culprits that block an item. Empty if it passed, or has a fault of its own."""
        if outcome.verdict not in ("failed", "limit") or outcome.reason == "extraction":
            return []
        diagnostics = list(map(Diagnostic.model_validate, outcome.data.get("diagnostics", [])))
        if self._cores is None:
            errors = self._in_imports(outcome.id, diagnostics)
        else:
            errors = self._in_what_it_needs(self._cores[outcome.id], outcome, diagnostics)
        names = []
        for place, found in errors.items():
            at = f"{place.file}:{place.line}" if place.line else place.file
            for name in self._ids.get(place) or [place.declaration or at]:
                shown = [diagnostic.model_dump() for diagnostic in found[:_MAX_DIAGNOSTICS]]
                self.culprits.setdefault(name, {**vars(place), "diagnostics": shown})
                names.append(name)
        return list(dict.fromkeys(names))

    def _in_imports(self, path: str, diagnostics: Sequence[Diagnostic]) -> _Errors:
        """The errors in a plain file's imports, by file. Empty if the file has an error of its own."""
        errors = _grouped(_errors(diagnostics), lambda error: _Place(error.file or path))
        return {} if _Place(path) in errors else errors

    def _in_what_it_needs(self, core: Core, outcome: Outcome, diagnostics: Sequence[Diagnostic]) -> _Errors:
        """The errors in the declarations that a core needs. Empty if the core itself is at fault."""
        causes = _errors(diagnostics)
        # Only Lake's errors name a file. The other errors are in the reference, which has copies of the
        # helpers.
        if not all(cause.file for cause in causes):
            if outcome.reason == "sorry":
                causes = [one for one in diagnostics if _USES_SORRY.match(one.message)]
            elif outcome.reason != "compile-error" or not _source_is_broken(core, outcome):
                return {}
        placed = [in_users_files(core, cause) for cause in causes]
        if not all(self._is_lean_file(cause.file) for cause in placed):
            return {}
        self._index_cores()
        errors = _without_consequences(_grouped(placed, self._place_of))
        return {} if self._own.get(core.id) in errors else errors

    def _is_lean_file(self, path: str | None) -> bool:
        return bool(path and path.endswith(".lean") and path in self._sources.project.files)

    def _index_cores(self) -> None:
        """Finds each core's theorem in the sources. That is slow, so it waits until something has failed."""
        for core in () if self._is_indexed else (self._cores or {}).values():
            path = core.row["source_file"]
            if core.lean_enabled and self._is_lean_file(path):  # noqa: SIM102
                if command := self._sources.find(path, core.row["declaration"]):
                    self._own[core.id] = self._place(path, command)
                    self._ids[self._own[core.id]].append(core.id)
        self._is_indexed = True

    def _place(self, path: str, command: Command) -> _Place:
        return _Place(path, self._sources[path].line_of(command.keyword_start), command.name)

    def _place_of(self, error: Diagnostic) -> _Place:
        """The command that an error is in. For an error in the imports, or with no line, the whole file."""
        path = error.file or ""
        source = self._sources[path]
        if path not in self._starts:
            self._starts[path] = [source.line_of(command.outer_start) for command in source.commands]
        index = bisect_right(self._starts[path], error.line or 0) - 1
        if index > 0 and error.message.startswith("unexpected token"):
            # A command that is cut short has its error where the next one starts.
            start = source.commands[index].outer_start
            index -= (error.line, error.column) == (source.line_of(start), source.column_of(start))
        return self._place(path, source.commands[index]) if index >= 0 else _Place(path)


def _source_is_broken(core: Core, outcome: Outcome) -> bool:
    """Whether the core's source module failed to build.

    If it builds, then a helper that fails in the reference is sound, and the core's own context is at fault.
    """
    is_built = bool(core.reference and core.reference.compare_with_source)
    return is_built and "statement_sha256" not in outcome.data.get("conditions", {})


def _errors(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]


def _grouped(errors: Sequence[Diagnostic], place_of: Callable[[Diagnostic], _Place]) -> _Errors:
    grouped: _Errors = {}
    for error in errors:
        grouped.setdefault(place_of(error), []).append(error)
    return grouped


def _without_consequences(errors: _Errors) -> _Errors:
    """Drops the errors that only follow from an earlier one.

    Lean drops a declaration whose statement is broken, and then fails each declaration that uses it.
    """
    roots: _Errors = {}
    broken = set[str]()
    for place in sorted(errors, key=lambda place: (place.file, place.line or 0)):
        matches = (match for error in errors[place] for match in _UNKNOWN.finditer(error.message))
        if broken.isdisjoint((match[1] or match[2]).rpartition(".")[2] for match in matches):
            roots[place] = errors[place]
        broken.update(name_parts(place.declaration or "")[-1:])
    return roots
