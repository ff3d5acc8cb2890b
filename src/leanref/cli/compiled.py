"""Real compiled Lean for the commands that take snapshots of proofs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from leanref.cli.terminal import say
from leanref.graph.slices import Constants
from leanref.lean.checker import Checker
from leanref.lean.project.files import Project
from leanref.settings import load_settings


@contextmanager
def compiled_constants() -> Iterator[Constants]:
    """Starts no sandbox unless it is called."""
    with Checker(load_settings()) as checker:

        def constants(
            project: Project, modules: list[str], names: list[str]
        ) -> Mapping[str, Mapping[str, Any]]:
            say(f"Compiling {', '.join(modules)} to read {len(names)} proofs")
            return checker.constants(project, modules, names)

        yield constants
