"""`leanref batch`: many jobs from one file."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, connect, exit_code
from leanref.errors import InputError
from leanref.render.progress import ProgressBar
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.client import Client
    from leanref.jobs.batch_file import Line
    from leanref.wire import Batch


def _describe(lines: "Sequence[Line]") -> None:
    kinds = Counter(one.body["kind"] for one in lines)
    print(f"{len(lines)} jobs: {', '.join(f'{count} {kind}' for kind, count in sorted(kinds.items()))}")
    print(f"{sum(one.items or 0 for one in lines)} items")
    if unplanned := sum(one.items is None for one in lines):
        print(f"{unplanned} jobs name stored objects by hash, so only their form was checked")


def _wait(client: "Client", batch_id: str) -> None:
    with ProgressBar("jobs") as bar:

        def show(now: "Batch") -> None:
            unfinished = now.counts.queued + now.counts.running
            stalled = client.jobs(batch_id=batch_id, states=["queued"], page_size=1)
            obstacle = None if now.counts.running else next((job.waiting_for for job in stalled), None)
            bar.update(now.total - unfinished, now.total, obstacle)

        client.wait_for_batch(batch_id, on_change=show)


def batch(
    file: Annotated[Path, typer.Argument(help="JSON Lines: one job a line. Paths are relative to it.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the results go. Default: standard output.")
    ] = None,
    form: Annotated[
        str | None, typer.Option("--format", metavar="jsonl|csv", help="Default: by the output's name.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Validate every line; submit nothing.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Make a new batch rather than resume.")] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Recompute every verdict.")] = False,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    labels: Labels = None,
) -> None:
    """Submit a file of jobs to a service, wait, and write one row for each.

    The same command on the same files resumes its batch, and never submits a job twice.
    """
    import json
    import secrets

    from leanref.files.tree import MemoryObjects
    from leanref.files.writing import write_file
    from leanref.jobs.batch import as_csv, result_row, submit_lines
    from leanref.jobs.batch_file import read_batch
    from leanref.jobs.remote import upload_inputs
    from leanref.settings import load_settings

    form = form or ("csv" if output and output.suffix.lower() == ".csv" and not as_json else "jsonl")
    if form not in ("jsonl", "csv"):
        raise InputError(f"--format is jsonl or csv, not {form!r}")
    if output and (output.is_dir() or output.resolve() == file.resolve()):
        raise InputError(f"--output {output} is a folder or the batch file itself; name another file")
    settings, objects = load_settings(), MemoryObjects()
    defaults = Submission(priority=priority, labels=labels, no_cache=no_cache).options()
    lines = read_batch(file, objects, defaults, settings)
    if dry_run:
        _describe(lines)
        return
    # A full queue is waited out for as long as it takes.
    with connect(server, settings, patience=86_400) as client:
        upload_inputs(client, [one.body for one in lines], objects)
        ids: list[str] = []
        with ProgressBar("submitting") as bar:
            for batch_id, accepted in submit_lines(client, lines, str(file), secrets.token_hex() * again):
                if not ids:
                    say(f"batch {batch_id}: {len(lines)} jobs")
                ids += accepted
                bar.update(len(ids), len(lines))
        if no_wait:
            print(batch_id)
            return
        _wait(client, batch_id)
        jobs = {job.id: job for job in client.jobs(batch_id=batch_id, page_size=500)}
        rows = [result_row(one, jobs[job_id]) for one, job_id in zip(lines, ids, strict=True)]
        if form == "csv":
            data = as_csv(rows)
        else:
            for row in rows:
                row["result"] = client.result(row["job_id"]) if row["state"] == "completed" else None
            data = "".join(f"{json.dumps(row)}\n" for row in rows).encode()
        code = max(exit_code(client, jobs[row["job_id"]], row.get("result")) for row in rows)
    write_file(output, data, replace=True) if output else sys.stdout.buffer.write(data)
    say(", ".join(f"{count} {state}" for state, count in Counter(row["state"] for row in rows).items()))
    raise typer.Exit(code)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref batch jobs.jsonl --output results.csv")(batch)
