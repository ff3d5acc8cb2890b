"""Materialises a core: joins its authored fields with what its Lean source gives, and hashes the whole."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from leanref.catalog.exercises import WORDING_KEY, Exercises
from leanref.catalog.extract import Extraction
from leanref.catalog.generated import Generated, generator_in
from leanref.catalog.model import Core
from leanref.catalog.schema import Formal
from leanref.catalog.sources import Sources, did_you_mean
from leanref.catalog.validate import Entry
from leanref.errors import InputError
from leanref.files.hashing import pretty, sha256
from leanref.syntax.scanner import Command


def binding_of(row: Mapping[str, Any]) -> str:
    return sha256(pretty({name: value for name, value in row.items() if name != "binding_sha256"}))


def materialise(
    entry: Entry,
    core: Formal,
    sources: Sources,
    split: str,
    wording: Mapping[str, Any],
    exercises: Exercises | None,
) -> Core:
    """Builds one core. If extraction fails, the core records the cause, so the other cores still load."""
    row = {**entry.value, "split": split, "imports": [], "lean_task": "", "lean_reference": ""}
    path, reference = core.source_file, None
    try:
        target = _locate(entry, core, sources)
        row |= _position(sources, path, target)
        if core.lean_enabled:
            form = Generated if core.generated_statement else Extraction
            task, reference = form(entry, core, sources[path], target).build(wording)
            row |= {
                "imports": sources[path].header.modules,
                "lean_task": task,
                "lean_reference": reference.text,
            }
        find = partial(_find, entry, sources, path)
        supporting = [
            find("additional_source_declarations", name) for name in core.additional_source_declarations
        ]
        if exercises and core.textbook_exercise_id is not None:
            answer = partial(find, "textbook_exercise_id")
            row["textbook_exercise"] = exercises.joined(
                core.textbook_exercise_id, wording[WORDING_KEY], answer
            )
    except InputError as error:
        return Core(core.id, entry.value, core.lean_enabled, None, error.problems[0], None, entry.unwritten())
    if supporting:
        row["supporting_declarations"] = supporting
    if core.support_source_view:
        row["support_lean_source"] = sources[path].text
    binding = row["binding_sha256"] = binding_of(row)
    context = sources.context_sha256(binding, [path, *(other["source_file"] for other in supporting)])
    return Core(core.id, row, core.lean_enabled, reference, None, context, entry.unwritten())


def _locate(entry: Entry, core: Formal, sources: Sources) -> Command:
    path = core.source_file
    if path not in sources.project.files:
        message = f"source_file {path} does not exist; it is relative to the Lake project's root"
        raise InputError(entry.problem(message, "source_file"))
    if core.generated_statement:
        return generator_in(sources[path], core)
    if target := sources.find(path, core.declaration):
        return target
    hint = did_you_mean(core.declaration, sources[path].declarations)
    raise InputError(entry.problem(f"{path} does not declare {core.declaration}{hint}", "declaration"))


def _position(sources: Sources, path: str, command: Command) -> dict[str, Any]:
    line = sources[path].line_of(command.keyword_start)
    return {"source_line": line, "source_sha256_lf": sources.project.sha256_lf(path)}


def _find(entry: Entry, sources: Sources, own_path: str, field: str, name: str) -> dict[str, Any]:
    others = (path for path in sources.project.files if path.endswith(".lean"))
    for path in sources.search(name, sources.reach([own_path])) or sources.search(name, others):
        if command := sources.find(path, name):
            return {"declaration": name, "source_file": path, **_position(sources, path, command)}
    raise InputError(entry.problem(f"{field} has {name}, which no file of the project declares", field))
