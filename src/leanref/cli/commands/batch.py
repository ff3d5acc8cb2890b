"""`leanref batch`: many jobs from one file."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import JobFlags, LeanFlags, NoCache
from leanref.errors import InputError
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.workflows.batch_file import BatchLine


def _describe(lines: "Sequence[BatchLine]") -> None:
    kinds = Counter(one.body["kind"] for one in lines)
    print(f"{len(lines)} jobs: {', '.join(f'{count} {kind}' for kind, count in sorted(kinds.items()))}")
    print(f"{sum(one.items or 0 for one in lines)} items")
    if unplanned := sum(one.items is None for one in lines):
        print(f"{unplanned} jobs name stored objects by hash, so only their form was checked")


@command("batch", example="jobs.jsonl --output results.csv")
def batch(
    job: JobFlags,
    file: Annotated[Path, typer.Argument(help="JSON Lines: one job a line. Paths are relative to it.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the results go. Default: standard output.")
    ] = None,
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="jsonl|csv",
            help="The format of the rows. By default the output's name decides.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Validate every line; submit nothing.")] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Make a new batch, which cannot be resumed.")
    ] = False,
    no_cache: NoCache = False,
) -> int:
    """Submit a file of jobs to a service, wait, and write one row for each.

    Each line is a job's body. Where a body takes a hash, a line may give a path instead, and so may `target`,
    `solution` and the entries of `files` and `snippets`. A row has the line's number and the job's id, state,
    counts of verdicts, `result_sha256`, labels and summary; in JSON Lines it also has the whole `result`. The
    exit code is that of the worst job.

    The same command on the same files resumes its batch, and never submits a job twice. To run a finished
    batch afresh, change a --label or give --again. A full queue is waited out.
    """
    from leanref.files.tree import MemoryObjects
    from leanref.files.writing import write_file
    from leanref.jobs.remote import upload_inputs
    from leanref.render.delivery import job_exit_code
    from leanref.workflows.batch import as_csv, as_jsonl, result_row, submit_lines, wait_for_batch
    from leanref.workflows.batch_file import read_batch
    from leanref.workflows.running import connect

    form = form or ("csv" if output and output.suffix.lower() == ".csv" and not job.as_json else "jsonl")
    if form not in ("jsonl", "csv"):
        raise InputError(f"--format is jsonl or csv, not {form!r}")
    if output and (output.is_dir() or output.resolve() == file.resolve()):
        raise InputError(f"--output {output} is a folder or the batch file itself; name another file")
    runner, objects = job.runner(LeanFlags(no_cache=no_cache)), MemoryObjects()
    lines = read_batch(file, objects, runner.options, runner.settings)
    if dry_run:
        _describe(lines)
        return 0
    # A full queue is waited out for as long as it takes.
    with connect(runner.settings, patience=86_400) as client:
        upload_inputs(client, [one.body for one in lines], objects, runner.settings)
        batch_id, ids = submit_lines(client, lines, str(file), again, runner)
        if job.no_wait:
            print(batch_id)
            return 0
        jobs = wait_for_batch(client, batch_id, runner)
        rows = [result_row(one, jobs[job_id]) for one, job_id in zip(lines, ids, strict=True)]
        data = as_csv(rows) if form == "csv" else as_jsonl(rows, client)
        code = max(job_exit_code(client, jobs[row["job_id"]], row.get("result")) for row in rows)
    write_file(output, data, replace=True) if output else sys.stdout.buffer.write(data)
    say(", ".join(f"{count} {state}" for state, count in Counter(row["state"] for row in rows).items()))
    return code
