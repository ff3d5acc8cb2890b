"""Turns a catalog's cores into Lean items, and moves Lean's diagnostics back into the catalog's files."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict
from difflib import get_close_matches
from typing import Any

from leanref.catalog.admission import core_statuses
from leanref.catalog.exported import is_stub
from leanref.catalog.model import Catalog, Core
from leanref.errors import InputError, Problem
from leanref.lean.tasks import SourceTheorem
from leanref.lean.verdict import Diagnostic


def select_cores(catalog: Catalog, only: Sequence[str] | None) -> list[Core]:
    if catalog.is_export and not (catalog.project.lakefile or catalog.meanings):
        raise InputError(
            "this export holds no Lean project; name the one that it was made from with --project"
        )
    problems = []
    for name in only or ():
        if name not in catalog.cores:
            near = get_close_matches(name, catalog.cores, 3)
            problems.append(
                Problem(
                    f"no core has the id {name!r}" + (f"; did you mean {' or '.join(near)}?" * bool(near))
                )
            )
        elif not catalog.cores[name].lean_enabled:
            problems.append(Problem(f"{name} is a prose-only core, with no Lean to check"))
    if problems:
        raise InputError(problems)
    wanted = set(catalog.cores if only is None else only)
    return [core for core in catalog.cores.values() if core.lean_enabled and core.id in wanted]


def is_compared(catalog: Catalog, core: Core) -> bool:
    """Whether a core's reference is compared with its source theorem, or with that one's exported meaning."""
    has_source = core.id in catalog.meanings or not is_stub(catalog.project, core.row["source_file"])
    return not core.reference or (core.reference.compare_with_source and has_source)


def reference_data(catalog: Catalog, core: Core, open_problems: Collection[str] = ()) -> dict[str, Any]:
    """The item's fields for checking a core's reference, or a `failure` that says why there is none."""
    path = core.row["source_file"]
    failure = core.failure
    if core.reference and path not in catalog.tree:
        failure = Problem(f"the source file {path} is not in the project")
    if failure or not core.reference:
        failure = failure or Problem("the core has no reference")
        return {"failure": {"message": failure.message, "file": failure.file, "line": failure.line}}
    reference = core.reference
    module = catalog.project.module_of(path)
    if catalog.project.path_of(module) != path:
        return {
            "failure": {"message": f"is not the file that Lean would read for module {module}", "file": path}
        }
    # An export's reference is held to the meaning that it was exported with, and needs no source.
    recorded = catalog.meanings.get(core.id)
    source = SourceTheorem(
        module,
        core.row["declaration"],
        reference.target_line,
        compare=reference.compare_with_source and not (recorded or is_stub(catalog.project, path)),
        meaning=recorded.meaning_sha256 if recorded else None,
        is_open=core.id in open_problems,
    )
    data = {"text": reference.text, "source": asdict(source)}
    if core.row.get("reference_text"):
        data["task"] = core.row["lean_task"]
    return data


def core_details(catalog: Catalog) -> dict[str, dict[str, Any]]:
    """For each core, its theorem's file and line and its review's state. Neither affects a verdict."""
    details: dict[str, dict[str, Any]] = {id: {} for id in catalog.cores}
    for id, core in catalog.cores.items():
        if line := core.row.get("source_line"):
            details[id]["defined_at"] = {"file": core.row["source_file"], "line": line}
    with suppress(InputError):  # A damaged review stops no check; `catalog status` reports it.
        for id, status in core_statuses(catalog).items():
            details[id]["review"] = {"state": status.state, "changed": list(status.changed)}
    return details


def in_users_files(core: Core, diagnostic: Diagnostic) -> Diagnostic:
    """Moves a diagnostic from a line of the generated reference to the file and line that it came from."""
    if diagnostic.file or not core.reference:
        return diagnostic
    origins = core.reference.origins
    # What concerns the whole reference is shown at its statement.
    origin = origins[min(diagnostic.line or core.reference.target_line, len(origins)) - 1]

    def moved(column: int | None) -> int | None:
        return None if column is None or origin.shift is None else max(0, column + origin.shift)

    one_line = diagnostic.end_line == diagnostic.line and origin.shift is not None
    return diagnostic.model_copy(
        update={
            "file": origin.file,
            "line": origin.line,
            "column": moved(diagnostic.column) or 0,
            "end_line": origin.line if one_line and diagnostic.line else None,
            "end_column": moved(diagnostic.end_column) if one_line else None,
        }
    )
