"""The flags of every command that makes a result, and running its job here or through a service."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leanref.errors import InputError, Problem
from leanref.render.progress import ProgressBar
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.client import Client
    from leanref.files.tree import MemoryObjects
    from leanref.jobs.kind import Request, Result
    from leanref.settings import Settings
    from leanref.wire import Job, Options

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]
Server = Annotated[
    str | None, typer.Option("--server", metavar="URL", help="The service to use. Default: LEANREF_SERVER.")
]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Submit to the service, print the id and stop.")]
Priority = Annotated[
    int | None, typer.Option("--priority", min=-100, max=100, metavar="N", help="Higher runs first.")
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="A job's label. May be repeated.")
]


@dataclass(frozen=True)
class Submission:
    server: str | None = None
    no_wait: bool = False
    priority: int | None = None
    labels: Sequence[str] | None = None
    no_cache: bool = False

    def options(self) -> "Options":
        from leanref.wire import Options

        return Options(priority=self.priority, labels=read_labels(self.labels), no_cache=self.no_cache)


def read_labels(flags: Sequence[str] | None) -> dict[str, str]:
    from pydantic import ValidationError

    from leanref.wire import Options

    labels: dict[str, str] = {}
    for flag in flags or ():
        key, equals, value = flag.partition("=")
        cure = "write KEY=VALUE, with a key of letters, digits and _./- and a value of at most 256 characters"
        try:
            labels = Options(labels={**labels, key: value}).labels
        except ValidationError:
            equals = ""
        if not equals:
            raise InputError(Problem(f"--label {flag!r}: {cure}; a job has at most 32 labels"))
    return labels


def connect(server: str | None, settings: "Settings | None" = None, patience: float = 120) -> "Client":
    from leanref.client import Client
    from leanref.settings import load_settings

    settings = settings or load_settings()
    if not (url := server or settings.server):
        raise InputError("this needs a service: give --server URL or set LEANREF_SERVER (see `leanref up`)")
    return Client(url, settings.token.get_secret_value() if settings.token else None, patience=patience)


def wait_for(client: "Client", job: "Job", timeout: float | None = None) -> "Job":
    with ProgressBar(job.kind) as bar:
        try:
            return client.wait(
                job.id,
                timeout=timeout,
                on_change=lambda now: bar.update(now.progress.done, now.progress.total, now.waiting_for),
            )
        except KeyboardInterrupt:
            say(f"job {job.id} goes on; see `leanref jobs wait` and `leanref jobs cancel`")
            raise


def exit_code(client: "Client", job: "Job", result: "dict[str, Any] | None" = None) -> int:
    """The code with which the command that made an ended job would have exited."""
    if job.state != "completed":
        return 2 if job.bad_input else 3
    # Some of lint's findings concern several items, and so fail none.
    findings = 1 if (job.summary or {}).get("findings") else 0
    if not (job.progress.failed or job.progress.limit or job.progress.error):
        return findings
    from leanref.render import lean_report

    return max(findings, lean_report.exit_code(result or client.result(job.id)))


def run_job(
    request: "Request",
    objects: "MemoryObjects",
    submission: Submission,
    settings: "Settings | None" = None,
    project: Path | None = None,
) -> "Result | None":
    """The job's result. None once something else has been printed: the id under --no-wait, or the summary
    for a token that may submit such a job but not read its files."""
    from leanref.jobs.bodies import body_of, kind_of
    from leanref.settings import load_settings

    settings = settings or load_settings()
    options = submission.options()
    if not (submission.server or settings.server or submission.no_wait):
        from leanref.jobs.local import run_locally

        with ProgressBar(kind_of(request).name) as bar:
            return run_locally(request, options, objects, settings, bar.update, project)

    import json

    from leanref.client import Forbidden
    from leanref.jobs.remote import fetch_result, upload_inputs

    with connect(submission.server, settings) as client:
        body = body_of(request) | options.model_dump(exclude_defaults=True)
        upload_inputs(client, [body], objects)
        job = client.submit(body)
        if submission.no_wait:
            print(job.id)
            return None
        job = wait_for(client, job)
        try:
            return fetch_result(client, job)
        except Forbidden as error:
            say(f"job {job.id} is completed; only its summary follows, since {error}")
            print(json.dumps(client.result(job.id), indent=2))
            return None
