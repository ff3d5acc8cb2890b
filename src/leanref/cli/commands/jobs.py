"""`leanref jobs`: a service's jobs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.submit import JsonFlag, Labels, NoWait, Server, connect, exit_code, read_labels, wait_for
from leanref.errors import Fault
from leanref.render.columns import print_columns, print_json
from leanref.render.pruned import DryRun, print_pruned
from leanref.render.terminal import inert, say

if TYPE_CHECKING:
    from leanref.client import Client
    from leanref.wire import Job

JobId = Annotated[str, typer.Argument(metavar="ID")]


def _verdicts(job: "Job") -> str:
    counts = job.progress.model_dump(include={"passed", "failed", "limit", "error"})
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)


def _print_job(job: "Job") -> None:
    facts = {
        **job.model_dump(include={"id", "kind", "state", "batch_id", "waiting_for", "error"}),
        "priority": str(job.priority),
        "labels": " ".join(f"{key}={value}" for key, value in job.labels.items()),
        "items": f"{job.progress.done} of {job.progress.total}",
        "verdicts": _verdicts(job),
        "summary": ", ".join(f"{key}={value}" for key, value in (job.summary or {}).items()),
        "result_sha256": job.result_sha256,
        "created_at": job.created_at.isoformat(timespec="seconds"),
        "finished_at": job.finished_at and job.finished_at.isoformat(timespec="seconds"),
    }
    for name, value in facts.items():
        if value:
            print(f"{name:<14} {inert(str(value))}")


def _report(client: "Client", job: "Job", as_json: bool) -> None:
    from leanref.jobs.remote import require_completed

    require_completed(job)
    result = client.result(job.id)
    if as_json:
        print_json(result)
    else:
        _print_job(job)
        if others := [item for item in result.get("items", ()) if item["verdict"] != "passed"]:
            print()
            print_columns(
                ["VERDICT", "REASON", "ITEM"], [[i["verdict"], i["reason"], i["id"]] for i in others]
            )
    raise typer.Exit(exit_code(client, job, result))


def list_jobs(
    state: Annotated[list[str] | None, typer.Option(metavar="STATE", help="May be repeated.")] = None,
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID")] = None,
    labels: Labels = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N")] = 20,
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """List jobs, newest first."""
    from itertools import islice

    with connect(server) as client:
        found = client.jobs(
            states=state or (),
            kind=kind,
            batch_id=batch,
            labels=read_labels(labels),
            page_size=min(limit, 500),
        )
        jobs = list(islice(found, limit))
    if as_json:
        print_json([job.model_dump(mode="json") for job in jobs])
        return
    rows = [
        [
            job.id,
            job.kind,
            job.state,
            f"{job.progress.done}/{job.progress.total}",
            job.created_at.astimezone().strftime("%Y-%m-%d %H:%M:%S"),
            job.waiting_for or _verdicts(job),
        ]
        for job in jobs
    ]
    print_columns(["ID", "KIND", "STATE", "ITEMS", "CREATED", "VERDICTS"], rows)


def show(job_id: JobId, as_json: JsonFlag = False, server: Server = None) -> None:
    """Show a job as it is now."""
    with connect(server) as client:
        job = client.job(job_id)
    print_json(job.model_dump(mode="json")) if as_json else _print_job(job)


def wait(
    job_id: JobId,
    timeout: Annotated[
        float | None, typer.Option(min=0, metavar="S", help="Give up with exit code 3.")
    ] = None,
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """Wait for a job, and print its result. The exit code is the result's."""
    with connect(server) as client:
        job = wait_for(client, client.job(job_id), timeout)
        if not job.finished:
            raise Fault(f"job {job.id} is still {job.state} after {timeout:g} s")
        _report(client, job, as_json)


def cancel(job_id: JobId, server: Server = None) -> None:
    """Cancel a job, or every unfinished job of a batch."""
    from leanref.client import NotFound

    with connect(server) as client:
        try:
            job = client.cancel(job_id)
            say(f"job {job.id} is {job.state}")
        except NotFound as no_job:
            try:
                batch = client.cancel_batch(job_id)
            except NotFound:
                raise no_job from None
            say(f"batch {batch.id}: {batch.counts.cancelled} of {batch.total} jobs are cancelled")


def retry(job_id: JobId, no_wait: NoWait = False, as_json: JsonFlag = False, server: Server = None) -> None:
    """Submit an ended job again, as a new job."""
    with connect(server) as client:
        job = client.retry(job_id)
        print(job.id) if no_wait else _report(client, wait_for(client, job), as_json)


def download(
    job_id: JobId,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. Default: the id.")] = None,
    server: Server = None,
) -> None:
    """Write a job's result to a folder that `leanref verify` can check."""
    from leanref.files.sealing import MANIFEST, seal
    from leanref.files.writing import write_folder
    from leanref.jobs.remote import fetch_result

    with connect(server) as client:
        job = client.job(job_id)
        files = fetch_result(client, job).files
    write_folder(output or Path(job.id), files if MANIFEST in files else seal(files))
    say(f"wrote {output or job.id}")


def prune(
    older_than: Annotated[float, typer.Option(min=0, max=36_500, metavar="DAYS")] = 30,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """Remove old jobs and the objects that nothing needs. Frozen runs and scores stay.

    With no server it prunes the database of LEANREF_HOME or LEANREF_DATABASE_URL.
    """
    from leanref.settings import load_settings

    settings = load_settings()
    if server or settings.server:
        with connect(server, settings) as client:
            pruned = client.prune(older_than, dry_run=dry_run)
    else:
        from leanref.store.prune import prune as prune_store
        from leanref.store.space import open_despite_full_disk

        with open_despite_full_disk(settings) as store:
            pruned = prune_store(store, older_than, dry_run=dry_run)
    print_pruned(pruned, as_json)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command("list", epilog="Example: leanref jobs list --state errored --label branch=main")(list_jobs)
    for command, example in (
        (show, "show ID"),
        (wait, "wait ID --timeout 600 --json"),
        (cancel, "cancel ID"),
        (retry, "retry ID"),
        (download, "download ID --output result"),
        (prune, "prune --older-than 90 --dry-run"),
    ):
        group.command(epilog=f"Example: leanref jobs {example}")(command)
    app.add_typer(
        group, name="jobs", help="List, watch and manage jobs.", epilog="Example: leanref jobs list"
    )
