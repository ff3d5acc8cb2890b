"""Chooses the files for a Harbor Lean task's agent and verifier, from an export or from a dataset."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from leanref.catalog.admission import SUMMARY, admitted_ids
from leanref.catalog.config import read_config
from leanref.catalog.exported import exported_project
from leanref.catalog.load import load_catalog
from leanref.catalog.schema import CONFIG, EXPORT_MEANINGS, EXPORT_PROJECT, EXPORT_ROWS, LEAN_TRACK
from leanref.catalog.wording import phrase
from leanref.export.harbor_lean import SOLUTION, HarborLeanTask, LeanTasks, fenced
from leanref.export.project import manifest_of
from leanref.files.hashing import jsonl, pretty
from leanref.files.sealing import MANIFEST, seal
from leanref.files.tree import MemoryObjects, Tree
from leanref.lean.project.files import MANIFEST as LAKE_MANIFEST
from leanref.lean.project.files import TOOLCHAIN, Project
from leanref.lean.project.named import pins_of
from leanref.limits import Limits
from leanref.results.parts import pick
from leanref.tracks.dataset.problems import DatasetProblem

Row = Mapping[str, Any]

_RUN: Row = {
    "run_id": "harbor",
    "model": "an agent under Harbor",
    "model_version": "not recorded",
    "created_at": "1970-01-01T00:00:00Z",
    "attempt_policy": "first-attempt",
    "tools": ["shell"],
    "seed": None,
    "track": LEAN_TRACK,
    "prompt_profile": "catalog-question",
    "retrieval_profile": "open-library",
    "decoding": {},
}
_FILL_THE_HOLES = "Replace each `sorry` in this Lean 4 file. Leave all else as it is; you may add lemmas."


class _Export:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files, self.manifest = files, json.loads(files[MANIFEST])
        self.catalog = load_catalog(Tree.of(files, MemoryObjects()))
        self.project = project = Project(exported_project(files, manifest_of(self.catalog)))
        self._lake_files = [
            *project.configuration_files,
            *filter(project.files.__contains__, (TOOLCHAIN, LAKE_MANIFEST)),
        ]
        # These two files have an entry for each core, of which a task gets only its own.
        self._reviews = json.loads(files[SUMMARY])["items"]
        self._meanings = json.loads(files.get(EXPORT_MEANINGS, b"{}"))

    def for_agent(self, row: Row) -> list[str]:
        """The project's files that a solution may import or read."""
        project, source = self.project, row["source_file"]
        allowed = self.catalog.config.allowed_imports
        modules = [*row["imports"], *(one for one in allowed if source not in project.files_behind([one]))]
        return [*project.files_behind(modules), *project.data_named_in(row["lean_task"], source)]

    def of_one_core(self, row: Row) -> dict[str, bytes]:
        """An export that holds all that grading this core needs, and no other core."""
        project, id, source = self.project, row["id"], row["source_file"]
        modules = [*row["imports"], *self.catalog.config.allowed_imports, project.module_of(source)]
        data = project.data_named_in(row["lean_reference"], source)
        paths = [*self._lake_files, source, *project.files_behind(modules), *data]
        settings = (CONFIG, read_config(self.files.get(CONFIG), CONFIG)[1])
        files = {
            **{name: self.files[name] for name in settings if name and name in self.files},
            **{f"{EXPORT_PROJECT}/{path}": project.files[path] for path in paths},
            EXPORT_ROWS: jsonl([row]),
            SUMMARY: pretty({"items": pick(self._reviews, id)}),
            **({EXPORT_MEANINGS: pretty(pick(self._meanings, id))} if id in self._meanings else {}),
        }
        fields = pick(self.manifest, "name", "version", "split", "toolchain", "folder_dependencies")
        is_open = id in self.manifest["open_problems"]
        return seal(files, {**fields, "open_problems": [id] * is_open})

    def task(self, row: Row, shared: Mapping[str, bytes]) -> HarborLeanTask:
        id, text, wording = row["id"], row["lean_task"], self.catalog.wording
        assumptions = "".join(f"- {one}\n" for one in row["assumptions"])
        own = {path: self.project.files[path] for path in self.for_agent(row) if path not in shared}
        template = {**pick(row, "id", "binding_sha256"), "track": LEAN_TRACK, "attempt": 1}
        return HarborLeanTask(
            name=id,
            title=row["title"],
            question=f"{assumptions}\n{phrase(wording, 'lean.preamble')}{fenced(text)}".lstrip(),
            app={**own, SOLUTION: f"{text}  sorry\n".encode()},
            tests={
                **{f"catalog/{name}": data for name, data in self.of_one_core(row).items()},
                "run.json": pretty(_RUN),
                "response-template.json": pretty(template),
            },
            oracle=None if id in self.manifest["open_problems"] else row["lean_reference"],
            metadata={**pick(row, "family", "split"), "provisional_level": row["track_levels"][LEAN_TRACK]},
        )


def catalog_tasks(files: Mapping[str, bytes], notices: Mapping[str, bytes]) -> LeanTasks:
    """The admitted Lean tasks of a finished export."""
    export = _Export(files)
    catalog, project = export.catalog, export.project
    admitted = admitted_ids(catalog)
    rows = [core.row for core in catalog.cores.values() if core.lean_enabled and core.id in admitted]
    # A file that holds one task's proof goes only to the tasks that import it.
    paths = project.configuration_files - export.manifest.get("proofs_in_project", {}).keys()
    shared = {path: project.files[path] for path in sorted(paths)}
    memory_mb = int(catalog.config.limits.get("memory_mb") or Limits().memory_mb)
    tasks = [export.task(row, shared) for row in rows]
    return LeanTasks(catalog.name, tasks, pins_of(project), shared, notices, memory_mb)


def dataset_tasks(name: str, problems: Sequence[DatasetProblem], pins: Mapping[str, str]) -> LeanTasks:
    """A dataset's problems as Harbor tasks. `pins` are those of the environment in which they compile."""

    def task(problem: DatasetProblem) -> HarborLeanTask:
        text, answered = problem.target.text, problem.target.answered
        return HarborLeanTask(
            name=problem.name,
            title=" ".join(problem.name.split()),
            question=f"{_FILL_THE_HOLES}\n\n{fenced(text)}",
            app={SOLUTION: text.encode()},
            tests={"Target.lean": text.encode(), **({"Answer.lean": answered.encode()} if answered else {})},
            oracle=None,
            metadata={"split": problem.split} if problem.split else {},
        )

    return LeanTasks(name, list(map(task, problems)), pins)
