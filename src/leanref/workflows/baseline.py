"""What `check --baseline` compares with: a stored result, or a check of an earlier version."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from leanref.catalog.schema import EXPORT_MEANINGS, EXPORT_PROJECT
from leanref.catalog.snapshot import is_catalog
from leanref.errors import Fault, InputError, Problem
from leanref.files.tree import list_files
from leanref.jobs.changes import compare_checks, require_baseline, unvouched_statements
from leanref.jobs.kind import Result
from leanref.jobs.view import merged, view
from leanref.workflows.checking import Selection
from leanref.workflows.folder_dependencies import prepare_folders
from leanref.workflows.result_files import read_result_file
from leanref.workflows.revisions import Revision, checked_out
from leanref.workflows.running import Runner, Withheld

# A function that checks a selection as the baseline with the given name, and returns the result's view.
Run = Callable[[Selection, str], dict[str, Any]]


@dataclass(frozen=True)
class Baseline:
    name: str
    # None if there was nothing to check. Every item is then new, unless `obstacle` says why none is compared.
    view: Mapping[str, Any] | None = None
    obstacle: str | None = None
    notes: Sequence[str] = field(default_factory=list)

    def compared_with(self, result: Result, *, guards_statements: bool) -> dict[str, Any]:
        """The fields that this baseline adds to the result's view.

        With `guards_statements`, the baseline's `refused` lists the cores whose statements changed or were
        not compared.
        """
        now = view(result)
        before = dict(self.view or {**now, "result_sha256": None, "items": []})
        if not self.view and "catalog" in now:
            before["catalog"] = {**now["catalog"], "is_subset": False}
        found = compare_checks(before, now)
        baseline = found["baseline"]
        baseline |= {"name": self.name, "notes": [*self.notes, *baseline["notes"]]}
        if self.obstacle:
            ids = [item["id"] for item in now["items"]]
            baseline["not_compared"] = [{"what": "presence", "why": self.obstacle, "ids": ids}]
            found["changes"] = []
        if guards_statements:
            baseline["refused"] = unvouched_statements(found)
        return found


def _stored(path: Path, selection: Selection) -> Baseline:
    value = read_result_file(path / "result.json" if path.is_dir() else path)
    try:
        require_baseline(value, of_catalog=selection.is_catalog)
        stored = merged(value)
        require_baseline(stored, of_catalog=selection.is_catalog)
    except InputError as error:
        raise InputError(Problem(str(error), str(path))) from None
    except (KeyError, TypeError, ValueError):
        raise InputError(Problem("has an execution record that is not a check's", str(path))) from None
    stored.setdefault("result_sha256", stored["execution"].get("result_sha256"))
    if selection.only:
        stored["items"] = [item for item in stored["items"] if item["id"] in selection.only]
    notes = ["The baseline has no execution.json, so it has no times and no texts of statements."] * (
        "execution" not in value
    )
    return Baseline(str(path), stored, notes=notes)


def _checked(name: str, earlier: Selection, run: Run) -> Baseline:
    """Checks an earlier version as the baseline. Ids in `--only` that it does not have are left out."""
    if earlier.only:
        earlier = replace(earlier, only=[id for id in earlier.ids() if id in earlier.only])
        if not earlier.only:
            return Baseline(name)
    found = run(earlier, name)
    if "catalog" in found:
        # The baseline has every selected core that existed then, so any core that it lacks is new.
        found["catalog"]["is_subset"] = False
    return Baseline(name, found)


def _has_lean(path: Path) -> bool:
    return path.is_file() or (
        path.is_dir() and any(name.lower().endswith(".lean") for name in list_files(path))
    )


def _at_revision(ref: str, revision: Revision, selection: Selection, run: Run) -> Baseline:
    name = revision.commit[:12] if revision.commit.startswith(ref) else f"{ref} ({revision.commit[:12]})"
    paths = list(
        filter(is_catalog if selection.is_catalog else _has_lean, map(revision.path, selection.paths))
    )
    if not paths:
        if selection.is_catalog:
            # The cores must not just count as new: the catalog may have been moved, and edited on the way.
            return Baseline(name, obstacle=f"that commit has no catalog in {selection.paths[0]}")
        return Baseline(name)
    project, borrowed = selection.project, list(revision.borrowed)
    if project and project.resolve().is_relative_to(revision.repository):
        project = revision.path(project)
    elif project:
        borrowed.append(str(project))
    try:
        baseline = _checked(name, replace(selection, paths=paths, project=project), run)
    # A broken baseline is no error, since the edit under test may be the one that mends it.
    except InputError as error:
        cause = str(error.problems[0]).replace(f"{revision.path(revision.repository)}/", "")
        return Baseline(name, obstacle=f"the baseline cannot be checked: {cause}")
    return replace(
        baseline, notes=[f"{one} is not in that commit, so it was taken as it is now." for one in borrowed]
    )


def find_baseline(given: str, selection: Selection, runner: Runner, root: Path | None) -> Baseline:
    """Finds what `--baseline` names: a stored result, another catalog, or a git ref.

    A path wins over a git ref of the same name, unless it is a folder that holds nothing to compare. `root`
    is the project as it is now, whose build Lake may reuse.
    """

    def prepare(chosen: Selection, folder: Path | None, today: Path | None = None) -> None:
        if (chosen.paths[0] / EXPORT_MEANINGS).is_file() and not chosen.project:
            folder = chosen.paths[0] / EXPORT_PROJECT
        # Only a warning: if a dependency is missing or does not build, the check will report that itself.
        try:
            if folder:
                prepare_folders(folder, runner.settings, today)
        except (Fault, InputError) as error:
            runner.say(f"warning: the dependencies could not be prepared: {error}")

    def run(earlier: Selection, name: str) -> dict[str, Any]:
        work = earlier.work(keep_proofs=False)
        prepare(earlier, work.root, None if is_catalog(path) else root)
        work = replace(work, root=root)
        # Without the user's labels, which describe the present version.
        options = runner.options.model_copy(update={"labels": {"baseline": name[-256:]}})
        runner.say(f"checking the baseline, {name}")
        try:
            return view(replace(runner, options=options).run(work))
        except Withheld:
            raise InputError("--baseline needs a token that may read results") from None

    path = Path(given)
    if not given:
        raise InputError("--baseline is empty; name a result, a catalog or a git ref")
    prepare(selection, root)
    if path.is_file() or (path / "result.json").is_file():
        return _stored(path, selection)
    if selection.is_catalog and is_catalog(path):
        # An earlier export is checked in the project that it came with, and not in today's.
        project = None if (path / EXPORT_MEANINGS).is_file() else selection.project
        return _checked(given, replace(selection, paths=[path], project=project), run)
    try:
        with checked_out(selection.paths[0], given, selection.project) as revision:
            return _at_revision(given, revision, selection, run)
    except InputError as error:
        first = "holds no result.json" if path.is_dir() else "is no file or folder"
        problem = error.problems[0]
        if problem.file != given:
            raise
        raise InputError(Problem(f"{first}, and {problem.message}", f"--baseline {given}")) from None
