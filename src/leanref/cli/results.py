"""Finds a finished result: in a folder, in a file, on the service or in this machine's store."""

import re
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.jobs.kind import Result
from leanref.jobs.kinds.prose_score import REPORT as PROSE_SCORE
from leanref.jobs.remote import fetch_result
from leanref.jobs.stored import load_result
from leanref.jobs.view import view
from leanref.settings import load_settings
from leanref.store import Store
from leanref.tracks.graph.report import REPORT as GRAPH_SCORE
from leanref.tracks.judgment.report import REPORT as JUDGMENT_SCORE
from leanref.workflows.evaluation.report import REPORT as EVALUATION
from leanref.workflows.running import connect

_LEAN_RESULT = "result.json"
_MAIN_FILES = (EVALUATION, _LEAN_RESULT, GRAPH_SCORE, PROSE_SCORE, JUDGMENT_SCORE)


def _from_job(job_id: str, server: str | None) -> Result:
    settings = load_settings(server=server or None)
    if settings.server:
        with connect(settings) as client:
            return fetch_result(client, client.job(job_id))
    with Store(settings) as store:
        if job := store.jobs.get(job_id):
            return load_result(job, store.objects)
    raise InputError(
        Problem("is neither a folder nor a job of this machine; for a service's, give --server", job_id)
    )


def read_result(run: str, server: str | None) -> dict[str, Any]:
    """Its main file. A Lean job's comes with its `execution`."""
    from leanref.workflows.result_files import read_result_file

    path = Path(run)
    if path.is_dir():
        if not (found := [path / name for name in _MAIN_FILES if (path / name).is_file()]):
            raise InputError(Problem(f"holds no result: none of {', '.join(_MAIN_FILES)}", run))
        value = read_result_file(found[0])
    elif path.exists() or not re.fullmatch("[0-9A-Za-z]+", run):
        value = read_result_file(path)
    else:
        value = view(_from_job(run, server))
    # `--json` wraps the report of a job without Lean.
    return value["report"] if isinstance(value.get("report"), dict) else value
