"""Running one job: in this process, or through the service that the settings name."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from leanref.client import Client, Forbidden
from leanref.errors import InputError, LeanrefError
from leanref.files.tree import MemoryObjects
from leanref.jobs.bodies import body_of, kind_of
from leanref.jobs.kind import Request, Result
from leanref.jobs.remote import fetch_result, upload_inputs
from leanref.settings import Settings
from leanref.wire import Job, Options
from leanref.workflows.inputs import naming


@dataclass(frozen=True)
class Work:
    """A job's request, with the inputs that it names by hash."""

    request: Request
    objects: MemoryObjects
    # The folder on disk that its Lean files come from. Lake may reuse the build there.
    root: Path | None = None
    # The user's files, by the request's fields, so that a problem can name its file.
    paths: Mapping[str, Path | None] = field(default_factory=dict)


class ProgressDisplay(Protocol):
    def update(self, done: int, total: int, obstacle: str | None = None) -> None: ...


class Withheld(LeanrefError):
    """The token may submit such a job, but may read only the summary of its result."""

    def __init__(self, message: str, summary: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.summary = summary


def connect(settings: Settings, patience: float = 120) -> Client:
    if not settings.server:
        raise InputError("this needs a service: give --server URL or set LEANREF_SERVER (see `leanref up`)")
    return Client(
        settings.server, settings.token.get_secret_value() if settings.token else None, patience=patience
    )


@dataclass(frozen=True)
class Runner:
    """Where a workflow's jobs run, and how it tells its user what is going on."""

    settings: Settings
    options: Options
    say: Callable[[str], None]
    # Shows one stage of the work, under a title.
    progress: Callable[[str], AbstractContextManager[ProgressDisplay]]

    def run(self, work: Work) -> Result:
        if not self.settings.server:
            return self.run_here(work, kind_of(work.request).name)
        with connect(self.settings) as client:
            job = self.wait(client, self.submit(client, work))
            try:
                with naming(**work.paths):
                    return fetch_result(client, job)
            except Forbidden as error:
                message = f"job {job.id} is completed; only its summary follows, since {error}"
                raise Withheld(message, client.result(job.id)) from None

    def run_here(self, work: Work, title: str) -> Result:
        from leanref.jobs.local import run_locally  # Slow to import, and not needed with a service.

        with naming(**work.paths), self.progress(title) as bar:
            return run_locally(work.request, self.options, work.objects, self.settings, bar.update, work.root)

    def submit(self, client: Client, work: Work) -> Job:
        body = body_of(work.request) | self.options.model_dump(exclude_defaults=True)
        with naming(**work.paths):
            upload_inputs(client, [body], work.objects, self.settings)
            return client.submit(body)

    def wait(self, client: Client, job: Job, timeout: float | None = None) -> Job:
        with self.progress(job.kind) as bar:

            def show(now: Job) -> None:
                bar.update(now.progress.done, now.progress.total, now.waiting_for)

            try:
                return client.wait(job.id, timeout=timeout, on_change=show)
            except KeyboardInterrupt:
                self.say(f"job {job.id} goes on; see `leanref jobs wait` and `leanref jobs cancel`")
                raise
