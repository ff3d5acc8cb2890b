"""Validates a core's fields, and reports every broken rule with its line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from leanref.catalog.model import Config
from leanref.catalog.schema import LEAN_TRACK, PROSE_FIELDS, PROSE_TRACK, UNRATED, Curriculum, Formal, Prose
from leanref.errors import InputError, Problem
from leanref.files.reading import Document, JsonPath, describe


@dataclass(frozen=True)
class Entry:
    """One core as its author wrote it, and where."""

    value: Any
    document: Document
    path: JsonPath = ()

    def problem(self, message: str, *field: str | int) -> Problem:
        name = self.value.get("id") if isinstance(self.value, dict) else None
        where = f"core {name[:100]}: " if isinstance(name, str) and name else ""
        return self.document.problem(where + message, (*self.path, *field))

    def line_of(self, *field: str | int) -> int:
        return self.document.line_of((*self.path, *field))

    def empty(self) -> tuple[str, ...]:
        """The prose fields that the core leaves empty, if it is a draft or Lean-only and so may do that."""
        if self.value.get("draft") is not True and not is_lean_only(self.value):
            return ()
        return tuple(name for name, empty in PROSE_FIELDS.items() if self.value.get(name, empty) == empty)

    def unwritten(self) -> tuple[str, ...]:
        return () if is_lean_only(self.value) else self.empty()


def is_lean_only(core: Mapping[str, Any]) -> bool:
    levels = core.get("track_levels")
    return (
        isinstance(levels, dict) and list(levels) == [LEAN_TRACK] and core.get("lean_enabled", True) is True
    )


def default_family(source_file: str) -> str:
    return source_file.removesuffix(".lean").replace("/", ".")


def with_defaults(core: Any, config: Config) -> Any:
    """Fills in the prose fields of a Lean-only core. It needs none, but prompts and reports read them all."""
    if not isinstance(core, dict):
        return core
    if config.lean_only and core.get("lean_enabled", True) is True:
        core = {"track_levels": {LEAN_TRACK: UNRATED}, **core}
    if not is_lean_only(core):
        return core
    names = {"title": str(core.get("id", "")), "family": default_family(str(core.get("source_file", "")))}
    return PROSE_FIELDS | core | {field: name for field, name in names.items() if core.get(field, "") == ""}


def validate(entry: Entry, curriculum: Curriculum | None, model: type[Formal] = Formal) -> Formal:
    if not isinstance(entry.value, dict):
        raise InputError(entry.problem("a core should be an object"))
    details: list[Any] = []
    formal = None
    try:
        formal = model.model_validate(entry.value, strict=True)
    except ValidationError as error:
        details += error.errors()
    unwritten = entry.empty()
    try:
        Prose.model_validate(entry.value, strict=True)
    except ValidationError as error:
        details += (detail for detail in error.errors() if detail["loc"][0] not in unwritten)
    problems = [entry.problem(describe(detail), *detail["loc"]) for detail in details]
    unusable = {*unwritten, *(detail["loc"][0] for detail in details)}
    problems += _cross_field_problems(
        entry, {k: v for k, v in entry.value.items() if k not in unusable}, curriculum
    )
    if problems or formal is None:
        raise InputError(problems)
    return formal


def _cross_field_problems(
    entry: Entry, fields: dict[str, Any], curriculum: Curriculum | None
) -> Iterator[Problem]:
    """Yields the problems in how the fields fit together. `fields` has only those that are valid alone."""
    lean = fields.get("lean_enabled", True)
    tracks = [LEAN_TRACK, PROSE_TRACK] if lean else [PROSE_TRACK]
    if "track_levels" in fields and sorted(fields["track_levels"]) != tracks and not is_lean_only(fields):
        message = f"track_levels should have exactly {' and '.join(tracks)}" + ", or lean alone" * lean
        yield entry.problem(f"{message}, since lean_enabled is {str(lean).lower()}", "track_levels")
    for name in ("reference_helpers", "reference_text", "generated_statement"):
        if fields.get(name) and not lean:
            yield entry.problem(f"{name} is only for cores with a Lean track", name)
    for name in ("reference_helpers", "named_target"):
        if fields.get(name) and fields.get("generated_statement"):
            yield entry.problem(f"{name} is not for a core with a generated_statement", name)
    if fields.get("support_source_view") and lean:
        yield entry.problem(
            "support_source_view is only for cores without a Lean track", "support_source_view"
        )
    exercise = fields.get("textbook_exercise_id")
    if exercise is not None and exercise != fields.get("family", exercise):
        yield entry.problem("textbook_exercise_id should equal family", "textbook_exercise_id")
    if curriculum:
        for name, values, known in (
            ("library_domains", enumerate(fields.get("library_domains", ())), list(curriculum.domains)),
            ("skills", enumerate(fields.get("skills", ())), curriculum.skills),
            ("track_levels", fields.get("track_levels", {}).items(), list(curriculum.levels)),
        ):
            for key, value in values:
                if value not in known and (key, value) != (LEAN_TRACK, UNRATED):
                    message = f"{name}: {value[:80]!r} is not in the curriculum, which has {', '.join(known)}"
                    yield entry.problem(message, name, key)


def repeated_ids(entries: list[Entry]) -> Iterator[Problem]:
    # Ids that differ only in case would share a file on some systems.
    seen: dict[str, Entry] = {}
    for entry in entries:
        if isinstance(entry.value, dict) and isinstance(name := entry.value.get("id"), str):
            first = seen.setdefault(name.casefold(), entry)
            if first is not entry:
                yield entry.problem(f"duplicate id; the core on line {first.line_of('id')} has it too", "id")
