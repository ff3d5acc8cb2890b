"""`leanref jobs`: a service's jobs."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import DryRun, JsonFlag, Labels, NoWait, Server, client_for, read_labels, runner_for
from leanref.errors import Fault
from leanref.render.columns import print_columns, print_json
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.client import Client
    from leanref.wire import Job

JobId = Annotated[str, typer.Argument(metavar="ID", help="The id, or its first 8 characters.")]


group("jobs", "List, watch and manage jobs.", example="list")


def _report(client: "Client", job: "Job", as_json: bool) -> int:
    from leanref.render.delivery import job_exit_code
    from leanref.render.listings import print_job

    job.require_completed()
    result = client.result(job.id)
    if as_json:
        print_json(result)
    else:
        print_job(job)
        if others := [item for item in result.get("items", ()) if item["verdict"] != "passed"]:
            print()
            print_columns(
                ["VERDICT", "REASON", "ITEM"], [[i["verdict"], i["reason"], i["id"]] for i in others]
            )
    return job_exit_code(client, job, result)


@command("jobs list", example="--state errored --label branch=main")
def list_jobs(
    state: Annotated[
        list[str] | None, typer.Option(metavar="STATE", help="Only jobs in this state. May be repeated.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="Only jobs of this kind.")
    ] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID", help="Only the jobs of this batch.")] = None,
    labels: Labels = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most jobs to list.")] = 20,
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """List jobs, newest first."""
    from leanref.render.listings import print_jobs

    with client_for(server) as client:
        found = client.jobs(
            states=state or (),
            kind=kind,
            batch_id=batch,
            labels=read_labels(labels),
            page_size=min(limit, 500),
        )
        jobs = list(islice(found, limit))
    print_json([job.model_dump(mode="json") for job in jobs]) if as_json else print_jobs(jobs)


@command("jobs show", example="ID")
def show(job_id: JobId, as_json: JsonFlag = False, server: Server = None) -> None:
    """Show a job as it is now."""
    from leanref.render.listings import print_job

    with client_for(server) as client:
        job = client.job(job_id)
    print_json(job.model_dump(mode="json")) if as_json else print_job(job)


@command("jobs wait", example="ID --timeout 600 --json")
def wait(
    job_id: JobId,
    timeout: Annotated[
        float | None,
        typer.Option(min=0, metavar="S", help="Give up after this many seconds, with exit code 3."),
    ] = None,
    as_json: JsonFlag = False,
    server: Server = None,
) -> int:
    """Wait for a job, and print its result. The exit code is the result's."""
    from leanref.settings import load_settings

    with client_for(server) as client:
        job = runner_for(load_settings()).wait(client, client.job(job_id), timeout)
        if not job.finished:
            raise Fault(f"job {job.id} is still {job.state} after {timeout:g} s")
        return _report(client, job, as_json)


@command("jobs cancel", example="ID")
def cancel(job_id: JobId, server: Server = None) -> None:
    """Cancel a job, or every unfinished job of a batch."""
    from leanref.client import NotFound

    with client_for(server) as client:
        try:
            job = client.cancel(job_id)
            say(f"job {job.id} is {job.state}")
        except NotFound as no_job:
            try:
                batch = client.cancel_batch(job_id)
            except NotFound:
                raise no_job from None
            say(f"batch {batch.id}: {batch.counts.cancelled} of {batch.total} jobs are cancelled")


@command("jobs retry", example="ID")
def retry(job_id: JobId, no_wait: NoWait = False, as_json: JsonFlag = False, server: Server = None) -> int:
    """Submit an ended job again, as a new job."""
    from leanref.settings import load_settings

    with client_for(server) as client:
        job = client.retry(job_id)
        if no_wait:
            print(job.id)
            return 0
        return _report(client, runner_for(load_settings()).wait(client, job), as_json)


@command("jobs download", example="ID --output result")
def download(
    job_id: JobId,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder. Default: the id.")] = None,
    server: Server = None,
) -> None:
    """Write a job's result to a folder that `leanref verify` can check."""
    from leanref.files.sealing import MANIFEST, seal
    from leanref.files.writing import write_folder
    from leanref.jobs.remote import fetch_result

    with client_for(server) as client:
        job = client.job(job_id)
        files = fetch_result(client, job).files
    write_folder(output or Path(job.id), files if MANIFEST in files else seal(files))
    say(f"wrote {output or job.id}")


@command("jobs prune", example="--older-than 90 --dry-run")
def prune(
    older_than: Annotated[
        float, typer.Option(min=0, max=36_500, metavar="DAYS", help="Remove only what is older.")
    ] = 30,
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """Remove old jobs, cached verdicts and unused catalogs, and then the objects that nothing needs.

    It spares frozen runs, scores and their inputs, unfinished batches, and the last hour's uploads.
    Submissions wait while it runs. With no server it prunes the database of LEANREF_HOME or
    LEANREF_DATABASE_URL. It works on a full disk.

    SQLite's file then shrinks; one from release 0.1.0 does so once more than half of it is free and the disk
    has room for a copy. PostgreSQL reuses the room, and `VACUUM FULL` gives it all back.
    """
    from leanref.render.listings import print_pruned
    from leanref.settings import load_settings

    settings = load_settings(server=server or None)
    if settings.server:
        with client_for(server) as client:
            pruned = client.prune(older_than, dry_run=dry_run)
    else:
        from leanref.store.prune import prune as prune_store
        from leanref.store.space import open_despite_full_disk

        with open_despite_full_disk(settings) as store:
            pruned = prune_store(store, older_than, dry_run=dry_run)
    print_pruned(pruned, as_json)
