"""Lists a finished evaluation under Runs: on a service, or in this machine's own store."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import get_args

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.tree import MemoryObjects, read_files
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.jobs.kinds.publish_run import FileName, PublishRun
from leanref.limits import MIB
from leanref.results.episodes import REPORT
from leanref.results.evaluation import PROBLEMS
from leanref.results.stored import EVALUATION
from leanref.workflows.running import Runner, Work, connect


def _send(
    folder: Path, files: Collection[str], run: NamedRun, batch: str | None, runner: Runner
) -> str | None:
    objects = MemoryObjects()
    hashes = {name: objects.put(data) for name, data in read_files(folder, list(files)).items()}
    work = Work(PublishRun.model_validate({**run.names, "files": hashes, "batch": batch}), objects)
    if not runner.settings.server:
        runner.run_here(work, "listing")
        return None
    with connect(runner.settings) as client:
        job = runner.wait(client, runner.submit(client, work))
    job.require_completed()
    return job.id


def publish(folder: Path, run: NamedRun, runner: Runner, batch: str | None = None) -> str | None:
    """Lists a run's folder, and returns the id of its job on the service, or None with no service.

    An evaluation whose samples are too large to send is listed without them.
    """
    if not ((folder / EVALUATION).is_file() or (folder / REPORT).is_file()):
        cause = f"is no folder that `leanref eval` or `leanref mcp` wrote: it has no {EVALUATION} or {REPORT}"
        raise InputError(Problem(cause, str(folder)))
    sizes = {name: (folder / name).stat().st_size for name in get_args(FileName) if (folder / name).is_file()}
    # A run of episodes is always sent whole, since its score cannot be verified without all of its steps.
    if REPORT in sizes:
        return _send(folder, sizes, run, batch, runner)
    with suppress(TooLarge):
        if sum(sizes.values()) <= runner.settings.max_request_mb * MIB:
            return _send(folder, sizes, run, batch, runner)
    runner.say(
        "its samples are too large to be stored with it, so the run is listed with each problem's counts only"
    )
    return _send(folder, (EVALUATION, PROBLEMS), run, batch, runner)
