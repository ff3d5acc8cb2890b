"""Reads constants from compiled Lean modules, for the snapshots of proofs that graph tasks ask about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from leanref.errors import Fault, InputError, Problem
from leanref.files.hashing import pretty
from leanref.files.writing import write_file
from leanref.lean.checker import Checker, Terms
from leanref.lean.project.files import Project
from leanref.lean.verdict import Stop
from leanref.tracks.graph.slices import Constants, read_slices
from leanref.workflows.inputs import open_catalog
from leanref.workflows.running import Runner


def read_constants(
    runner: Runner, checker: Checker, project: Project, modules: Sequence[str], names: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Each named constant's kind, the constants directly in its body and statement, and its axioms."""
    runner.say(f"Compiling {', '.join(modules)} to read {len(names)} proofs")
    try:
        with checker.engine(workspace := checker.machine.open(project), Terms(checker.limits())) as lean:
            units = [workspace.unit(project.path_of(module)) for module in modules]
            rows = dict(zip(names, lean.describe([unit.module for unit in units], names), strict=True))
    except Stop as stop:
        problems = [Problem(found.message, found.file, found.line) for found in stop.verdict.diagnostics]
        if stop.verdict.name == "failed":
            raise InputError(problems) from None
        raise Fault("\n".join(map(str, problems))) from None
    if missing := [name for name, row in rows.items() if not row]:
        raise InputError(Problem(f"the compiled modules have no declaration {name}") for name in missing)
    return {
        name: {key: value if key == "kind" else sorted(value) for key, value in row.items()}
        for name, row in rows.items()
        if row
    }


@contextmanager
def compiled_constants(runner: Runner) -> Iterator[Constants]:
    """Yields a function that reads constants. No sandbox starts unless that function is called."""
    with Checker(runner.settings) as checker:
        yield partial(read_constants, runner, checker)


def refresh_snapshots(folder: Path, runner: Runner, *, write: bool) -> Iterator[tuple[str, bool]]:
    """For each snapshot of a catalog's compiled graph tasks: what became of it, and whether it is current."""
    if not (slices := read_slices(open_catalog(folder))):
        raise InputError(Problem("specifies no compiled graph tasks", str(folder)))
    with compiled_constants(runner) as constants:
        fresh = [(part, part.compile(constants)) for part in slices]
    for part, snapshot in fresh:
        stored, path = part.stored(), folder / part.snapshot_name
        # A snapshot with the same rows is not rewritten, since its bytes are part of every reviewed binding.
        if not isinstance(stored, str) and stored["rows"] == snapshot["rows"]:
            yield f"{path} agrees with compiled Lean", True
        elif write:
            write_file(path, pretty(snapshot), replace=True)
            yield f"{path} written", True
        else:
            yield f"{path} {stored if isinstance(stored, str) else 'differs from compiled Lean'}", False
