"""Verifies the Harbor tasks of an export, whose image and scripts cannot be derived from its rows."""

import re
from collections.abc import Mapping
from types import ModuleType

from leanref.errors import Problem
from leanref.export import harbor_lean
from leanref.export.harbor import COLLECTOR, SCORER, VERIFIER, current_scripts
from leanref.export.harbor_problems import catalog_tasks
from leanref.files.hashing import sha256
from leanref.results.subject import ResultToVerify, counted
from leanref.tracks.graph import rules
from leanref.tracks.judgment import scorer

# The SHA-256 of every version of a script that leanref has exported. Add to these, and never remove one.
_COLLECTORS = {
    "fc1452c8c5a221dd05023cb24e86787cc909ff66f460559529f649a532843471",
    "14b92b37681f8d1849c6e94154539f3a81d51b21066017e9c7fa5dd5f7d20f34",
}
_VERIFIERS = {"be153b116febf89779b481075c779514166e160385a7efdaacdf336745681f15"}
_SCORERS = {
    rules: {"ad52b0b8c8e3f336178f0ac1dca59c5458b982e9d1fb3ab8d1a241bf232e9574"},
    scorer: {"b65424a9a2695031f9c5ab5f35f64401025088a84480e541317b2bbbdc3b3b61"},
}
_LEAN_VERIFIERS = {"3a8a626ad514acec32a08cbafa789810390dabc237b12fd9cf99aeea8d1b2d04"}


def released_hashes(scorer_module: ModuleType) -> dict[str, set[str]]:
    return {COLLECTOR: _COLLECTORS, VERIFIER: _VERIFIERS, SCORER: _SCORERS[scorer_module]}


def released_lean_hashes() -> dict[str, set[str]]:
    return {harbor_lean.COLLECTOR: _COLLECTORS, VERIFIER: _LEAN_VERIFIERS}


def _copies(subject: ResultToVerify, path: str, folder: str = "harbor") -> list[bytes]:
    """The file at this path in each task, or beside the tasks."""
    in_a_task = re.compile(f"{folder}/([^/]+/)?{re.escape(path)}")
    return [data for name, data in subject.files.items() if in_a_task.fullmatch(name)]


def harbor_image(subject: ResultToVerify) -> str | None:
    """The base image of an export's Harbor tasks, if it has any."""
    dockerfiles = _copies(subject, "tests/Dockerfile")
    if not dockerfiles:
        return None
    image = dockerfiles[0].decode(errors="replace").partition("\n")[0].removeprefix("FROM ")
    subject.gaps.append(f"the Harbor tasks' base image, {image}")
    return image


def _scripts(
    subject: ResultToVerify, folder: str, current: Mapping[str, bytes], released: Mapping[str, set[str]]
) -> dict[str, bytes]:
    """Chooses the scripts with which to build an export again.

    The export's own copy is used if some release wrote it, and otherwise the current script. So an edited
    script never matches what is built, and is reported as a changed file.
    """
    return {
        path: next((data for data in _copies(subject, path, folder) if sha256(data) in released[path]), today)
        for path, today in current.items()
    }


def harbor_scripts(subject: ResultToVerify, scorer_module: ModuleType) -> dict[str, bytes]:
    return _scripts(subject, "harbor", current_scripts(scorer_module), released_hashes(scorer_module))


def check_lean_tasks(subject: ResultToVerify, notices: Mapping[str, bytes]) -> None:
    """Builds a catalog's Lean tasks again, from the rest of its export."""
    folder = harbor_lean.FOLDER
    if not (present := {name for name in subject.files if name.startswith(f"{folder}/")}):
        return
    subject.require(name := f"{folder}/{harbor_lean.RECIPE}")
    recipe = subject.document(name).parse(harbor_lean.Recipe)
    subject.gaps.append(f"the images of the Lean tasks for Harbor, {recipe.tag}")
    scripts = _scripts(subject, folder, harbor_lean.current_scripts(), released_lean_hashes())
    rest = {name: data for name, data in subject.files.items() if name not in present}
    built = harbor_lean.lean_files(catalog_tasks(rest, notices), recipe.base, recipe.tag, scripts)
    subject.rebuilt(built, "the export's rows and project")
    added = sorted(present - built.keys())
    subject.problems += (Problem("is no file of the export's tasks; it was added", name) for name in added)
    subject.record(f"{counted(len(built), 'file')} of Lean tasks for Harbor, by building them again")
