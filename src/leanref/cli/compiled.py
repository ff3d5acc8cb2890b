"""Real compiled Lean for the commands that take snapshots of proofs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from leanref.errors import Fault, InputError, Problem
from leanref.lean.checker import Checker, Terms
from leanref.lean.project.files import Project
from leanref.lean.verdict import Stop
from leanref.render.terminal import say
from leanref.settings import load_settings
from leanref.tracks.graph.slices import Constants


def read_constants(
    checker: Checker, project: Project, modules: Sequence[str], names: Sequence[str]
) -> dict[str, dict[str, Any]]:
    """Each named constant's kind, the constants directly in its body and statement, and its axioms."""
    say(f"Compiling {', '.join(modules)} to read {len(names)} proofs")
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
def compiled_constants() -> Iterator[Constants]:
    """Starts no sandbox unless it is called."""
    with Checker(load_settings()) as checker:
        yield partial(read_constants, checker)
