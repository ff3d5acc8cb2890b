"""Ends a run of episodes from the command line, whether the run is in a local folder or on a service."""

from pathlib import Path

import anyio

from leanref.errors import InputError, Problem
from leanref.files.reading import Document
from leanref.files.sealing import seal
from leanref.files.writing import write_folder
from leanref.jobs.remote import fetch_result
from leanref.results.episodes import REPORT, EpisodeReport
from leanref.workflows.episodes.local import RunFolder
from leanref.workflows.result_files import read_result_file
from leanref.workflows.running import Runner, connect


def report_in(folder: Path) -> EpisodeReport:
    return Document(read_result_file(folder / REPORT), str(folder / REPORT), "").parse(EpisodeReport)


def close(run: str, output: Path | None, runner: Runner) -> EpisodeReport:
    if Path(run).is_dir():
        if output:
            raise InputError("--output is for a service's run; this one's result is in its own folder")
        with RunFolder(Path(run), runner.settings).open(None, runner.options) as opened:
            anyio.run(opened.close)
        return report_in(Path(run))
    if not runner.settings.server:
        raise InputError(Problem("is not a folder; for a service's run, give --server", run))
    with connect(runner.settings) as client:
        job = client.close_episodes(run)
        files = fetch_result(client, job).files
    runner.say(f"listed under Runs as job {job.id}")
    if output:
        write_folder(output, seal(files))
    return EpisodeReport.model_validate_json(files[REPORT])
