"""Turns a user's catalog or dataset into the job that opens a run of episodes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog
from leanref.catalog.snapshot import is_catalog, snapshot_catalog
from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.files.reading import Document
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.open_episodes import OpenEpisodes
from leanref.lean.policy import Policy
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.workflows.inputs import root_of
from leanref.workflows.running import Runner, Work


def _name_imported_proofs(catalog: Catalog, only: Sequence[str], runner: Runner) -> None:
    """Warns if one task imports another's reference proof, since an agent could have Lean print it."""
    chosen = {name: core for name, core in catalog.cores.items() if name in only or not only}
    imported = set(
        catalog.project.files_behind(name for core in chosen.values() for name in core.row["imports"])
    )
    if shown := [
        name for name, core in chosen.items() if core.reference and core.row["source_file"] in imported
    ]:
        runner.say(
            f"other tasks import the reference proofs of {some_of(shown)}, so give each task a fresh agent"
        )


def opening_work(
    problems: Path,
    layout: DatasetLayout,
    only: Sequence[str],
    policy: Policy,
    fields: Mapping[str, Any],
    runner: Runner,
) -> Work:
    """The `open-episodes` job for these problems. `fields` are further fields of its request."""
    objects, root = MemoryObjects(), None
    tasks: dict[str, Any]
    if is_catalog(problems):
        if layout != DatasetLayout():
            raise InputError(
                Problem("is a catalog, so the options for reading a dataset do not apply", str(problems))
            )
        tree, root = snapshot_catalog(problems, objects, None, policy.allowed_imports), root_of(problems)
        _name_imported_proofs(load_catalog(tree), only, runner)
        tasks = {"catalog": tree.save(), "only": list(dict.fromkeys(only)) or None, "dataset": None}
    else:
        dataset = read_dataset(problems, layout, runner.settings, ())
        for note in dataset.notes:
            runner.say(note)
        if unknown := set(only).difference(one.name for one in dataset.problems):
            raise InputError(
                Problem(f"has no problem named {name!r}", str(problems)) for name in sorted(unknown)
            )
        chosen = (one for one in dataset.problems if one.name in only or not only)
        tasks = {
            "tasks": [
                {"id": one.name, "target": one.target.text, "answer": one.target.answered} for one in chosen
            ]
        }
    body = {**fields, **tasks, "policy": policy.model_dump(mode="json", exclude_defaults=True)}
    return Work(Document(body, "the run", "").parse(OpenEpisodes), objects, root)
