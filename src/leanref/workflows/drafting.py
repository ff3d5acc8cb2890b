"""Runs Lean on this machine for `catalog add`: reads a file's theorems, and checks drafted cores."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from leanref.catalog.drafting.compiled import Compiled, Printed, print_statements, read_compiled
from leanref.catalog.drafting.draft import Fields
from leanref.catalog.drafting.drafter import Failure
from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import Fault, Problem
from leanref.files.tree import MemoryObjects
from leanref.jobs.lean_items import chosen_limits
from leanref.lean.checker import Checker, Terms
from leanref.lean.engine import Engine
from leanref.lean.project.files import Project, find_project
from leanref.lean.project.snapshot import project_files
from leanref.lean.verdict import Stop
from leanref.limits import KIB
from leanref.syntax.scanner import Source
from leanref.workflows.checking import checked_items, first_error
from leanref.workflows.inputs import config_in
from leanref.workflows.running import Runner

T = TypeVar("T")

_TOO_NARROW = ("compile-error", "statement-mismatch", "extraction", "incomplete", "missing-target")
# A list of all the constants of a module is longer than what an item may print.
_OUTPUT_KB = 32 * KIB


class LocalLean:
    def __init__(self, folder: Path, runner: Runner) -> None:
        self._folder, self._runner = folder, runner
        self._root = find_project(folder) or folder.resolve()

    def _ask(self, paths: Sequence[str], question: Callable[[Engine, str], T]) -> dict[str, T | str]:
        """Runs `question` on each file. Returns its answer for each, or a message that says why there is
        none.
        """
        project, config = Project(project_files(self._root, paths)), config_in(self._folder)
        with (
            Checker(self._runner.settings, self._root) as checker,
            self._runner.progress("reading files") as bar,
        ):
            limits = checker.limits(**{**chosen_limits(config.limits), "output_kb": _OUTPUT_KB})
            terms = Terms(limits, job_modules=lambda: map(project.module_of, paths))
            try:
                workspace = checker.machine.open(project)
            except Fault as error:
                return dict.fromkeys(paths, str(error))

            def ask(path: str) -> T | str:
                try:
                    with checker.engine(workspace, terms) as lean:
                        return question(lean, path)
                except Stop as stop:
                    first = stop.verdict.errors[0]
                    place = (first.file, first.line) if first.file else ()
                    return f"Lean stopped: {Problem(first.message.strip().splitlines()[0], *place)}"
                except Fault as error:
                    return str(error)

            answers: dict[str, T | str] = {}
            with ThreadPoolExecutor(checker.slots) as pool:
                try:
                    for path, answer in zip(paths, pool.map(ask, paths), strict=True):
                        answers[path] = answer
                        bar.update(len(answers), len(paths))
                finally:
                    terms.cancel.set()
                    pool.shutdown(cancel_futures=True)
        return answers

    def compile(self, sources: Mapping[str, Source]) -> dict[str, Compiled | str]:
        return self._ask(list(sources), lambda lean, path: read_compiled(lean, path, sources[path]))

    def statements(self, path: str, names: Sequence[str]) -> dict[str, Printed]:
        answer = self._ask([path], lambda lean, _: print_statements(lean, path, names))[path]
        if isinstance(answer, str):
            raise Fault(f"the statements of {path} could not be printed: {answer}")
        return answer

    def check(self, cores: Sequence[Fields]) -> list[Failure | None]:
        if not cores:
            return []
        rows = [{"id": str(index), "draft": True, **core} for index, core in enumerate(cores)]
        trial = {"schema_version": 2, "name": "drafts", "version": "0", "split": "drafts", "cores": rows}
        tree = snapshot_catalog(self._folder, MemoryObjects(), cores=json.dumps(trial).encode())
        items = checked_items(load_catalog(tree), self._folder, self._runner, "checking drafts")
        failures = [_failure(items[row["id"]]) for row in rows]
        self._runner.say(f"{failures.count(None)} of {len(failures)} passed")
        return failures


def _failure(item: Mapping[str, Any]) -> Failure | None:
    if item["verdict"] == "passed":
        return None
    return Failure(first_error(item), item["verdict"] == "failed" and item["reason"] in _TOO_NARROW)
