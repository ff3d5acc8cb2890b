"""One version of a benchmark, reduced to what may be shown of it, and how two versions differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from leanref.catalog.admission import admitted_ids
from leanref.catalog.model import Catalog, ExportedMeaning
from leanref.catalog.open_problems import open_problems
from leanref.catalog.schema import EXPORT_MANIFEST, PROSE_TRACK
from leanref.catalog.snapshot import is_catalog
from leanref.catalog.splits import is_public
from leanref.errors import InputError, Problem
from leanref.files.hashing import file_sha256
from leanref.lean.statements import changed_definitions
from leanref.settings import Settings
from leanref.tracks.dataset.problems import DatasetLayout, DatasetProblem, problem_sha256, read_dataset
from leanref.tracks.dataset.targets import Target
from leanref.tracks.graph.tasks import graph_tasks
from leanref.workflows.inputs import open_catalog


@dataclass(frozen=True)
class ReleasedTask:
    track: str
    id: str
    # What a model is given.
    text: str
    # The hashes by which a run may name the task. They are never shown: a short answer can be guessed from
    # one.
    hashes: tuple[str, ...]
    title: str = ""
    meaning: ExportedMeaning | None = None
    # The hash of the files that the task imports.
    context_sha256: str | None = None
    is_open: bool = False

    @property
    def key(self) -> tuple[str, str]:
        return self.track, self.id


@dataclass(frozen=True)
class Release:
    path: Path
    name: str
    # A dataset has no version, so the name of its file or folder is used.
    version: str
    tasks: Mapping[tuple[str, str], ReleasedTask]
    # The hash of an export's manifest, or of a dataset that is one file.
    sha256: str | None
    is_export: bool
    # Whether its tasks' texts may be shown.
    is_public: bool = True


def _tasks_of(catalog: Catalog) -> Iterator[ReleasedTask]:
    admitted, unproved = admitted_ids(catalog), open_problems(catalog)
    for core in (core for core in catalog.cores.values() if core.id in admitted):
        row = core.row
        task = ReleasedTask(
            "prose", core.id, row.get("question", ""), (row["binding_sha256"],), row.get("title", "")
        )
        if core.lean_enabled:
            meaning, context = catalog.meanings.get(core.id), core.context_sha256
            lean = replace(task, track="lean", text=row["lean_task"], meaning=meaning, context_sha256=context)
            yield replace(lean, is_open=core.id in unproved)
        if PROSE_TRACK in row["track_levels"]:
            yield task
    for one in graph_tasks(catalog).values():
        if one.row:
            yield ReleasedTask(
                "graph", one.id, one.row["question"], (one.row["binding_sha256"],), one.row["title"]
            )


def _task_of(problem: DatasetProblem) -> ReleasedTask:
    """A dataset's problem as a task. Its second hash is for runs with `--give-answers`, whose text
    differs.
    """
    given = replace(problem, target=Target(problem.target.answered or problem.target.text))
    return ReleasedTask(
        "dataset", problem.name, problem.target.text, (problem_sha256(problem), problem_sha256(given))
    )


def read_release(path: Path, layout: DatasetLayout, settings: Settings) -> Release:
    if not is_catalog(path):
        tasks = {task.key: task for task in map(_task_of, read_dataset(path, layout, settings, ()).problems)}
        name = path.resolve()
        return Release(
            path, name.stem, name.name, tasks, file_sha256(path) if path.is_file() else None, False
        )
    catalog = open_catalog(path)
    if not catalog.is_export:
        raise InputError(
            Problem("is a source catalog; make a release of it with `leanref export`", str(path))
        )
    tasks = {task.key: task for task in _tasks_of(catalog)}
    digest = file_sha256(path / EXPORT_MANIFEST)
    return Release(path, catalog.name, catalog.version, tasks, digest, True, is_public(catalog.split))


@dataclass(frozen=True)
class Change:
    task: ReleasedTask
    kind: Literal["changed", "added", "removed", "reworded"]
    how: str = ""
    # Each part that differs, as it was and as it is.
    texts: list[tuple[str, str]] = field(default_factory=list)


def _in_meaning(task: ReleasedTask, old: ExportedMeaning, new: ExportedMeaning) -> Change:
    before, after = old.statement, new.statement
    names = changed_definitions(before, after)
    was, now = ({one.name: one.text for one in side.definitions} for side in (before, after))
    texts = [(was.get(name, ""), now.get(name, "")) for name in names]
    if before.sha256 != after.sha256:
        return Change(task, "changed", "Its statement changed.", [(before.text, after.text), *texts])
    if names:
        return Change(task, "changed", f"It rests on other definitions: {', '.join(names)}.", texts)
    return Change(task, "changed", "Lean, a library or a distant definition that it rests on changed.")


def _change(old: ReleasedTask, new: ReleasedTask) -> Change | None:
    texts = [(old.text, new.text)] if old.text != new.text else []
    if old.meaning and new.meaning:
        if old.meaning.meaning_sha256 != new.meaning.meaning_sha256:
            return _in_meaning(new, old.meaning, new.meaning)
        return Change(new, "reworded", "Its text changed, and it means the same.", texts) if texts else None
    if texts:
        return Change(new, "changed", "Its text changed.", texts)
    if old.hashes != new.hashes:
        how = (
            "Its true answer changed." if new.track == "dataset" else "Something other than its text changed."
        )
        return Change(new, "changed", how)
    if old.context_sha256 != new.context_sha256:
        return Change(new, "changed", "A file that it imports changed, which may change its meaning.")
    return None


def changes_between(old: Release, new: Release) -> list[Change]:
    """The tasks that differ, compared by meaning where both releases record it, and otherwise by text."""
    found = [
        _change(old.tasks[key], task) if key in old.tasks else Change(task, "added")
        for key, task in new.tasks.items()
    ]
    found += [Change(task, "removed") for key, task in old.tasks.items() if key not in new.tasks]
    may_show = old.is_public and new.is_public
    return [one if may_show else Change(one.task, one.kind) for one in found if one]
