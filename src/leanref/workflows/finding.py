"""Finds a finished result: in a folder, in a file, on the service or in this machine's store."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.jobs.kind import Result
from leanref.jobs.remote import fetch_result
from leanref.jobs.stored import load_result
from leanref.jobs.view import main_file
from leanref.scoring.standing import Standing
from leanref.settings import Settings
from leanref.store import Store
from leanref.tracks.registry import all_tracks, standing
from leanref.workflows.result_files import read_result_file
from leanref.workflows.running import connect


def _from_job(job_id: str, settings: Settings) -> Result:
    if settings.server:
        with connect(settings) as client:
            return fetch_result(client, client.job(job_id))
    with Store(settings) as store:
        if job := store.jobs.get(job_id):
            return load_result(job, store.objects)
    raise InputError(
        Problem("is neither a folder nor a job of this machine; for a service's, give --server", job_id)
    )


def _read_result(run: str, settings: Settings) -> dict[str, Any]:
    """The main file of the result that `run` names. A Lean job's comes with its `execution`."""
    path, main_files = Path(run), [track.main_file for track in all_tracks()]
    if path.is_dir():
        if not (found := [path / name for name in main_files if (path / name).is_file()]):
            raise InputError(Problem(f"holds no result: none of {', '.join(main_files)}", run))
        value = read_result_file(found[0])
    elif path.exists() or not re.fullmatch("[0-9A-Za-z]+", run):
        value = read_result_file(path)
    else:
        value = main_file(_from_job(run, settings))
    # `--json` wraps the report of a job without Lean.
    return value["report"] if isinstance(value.get("report"), dict) else value


def read_standings(runs: Sequence[str], settings: Settings) -> list[Standing]:
    """The standing of each run, named as the user gave it. A name that is repeated gets a number."""
    names = (
        f"{run} ({runs[:place].count(run) + 1})" if run in runs[:place] else run
        for place, run in enumerate(runs)
    )
    return [standing(name, _read_result(run, settings)) for name, run in zip(names, runs, strict=True)]
