"""Submits a batch file's jobs, and tabulates how they ended. Submitting it again adds no jobs."""

import csv
import io
import json
import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from leanref.client import Client
from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line, sha256
from leanref.files.spreadsheets import cell
from leanref.limits import MIB
from leanref.wire import Batch, Job
from leanref.workflows.batch_file import BatchLine
from leanref.workflows.running import Runner

# A batch is sent in parts of these sizes. Changing either would stop a half-submitted batch from resuming.
_PART_JOBS = 100
_PART_BYTES = 4 * MIB
_COLUMNS = ["line", "job_id", "kind", "state", "total", "passed", "failed", "limit", "error", "cached"]
_COLUMNS += ["result_sha256", "message", "labels", "summary"]


def _parts(lines: Sequence[BatchLine]) -> Iterator[list[BatchLine]]:
    part: list[BatchLine] = []
    size = 0
    for one in lines:
        length = len(json_line(one.body))
        if part and (len(part) == _PART_JOBS or size + length > _PART_BYTES):
            yield part
            part, size = [], 0
        part.append(one)
        size += length
    yield part


def submit_lines(
    client: Client, lines: Sequence[BatchLine], name: str, again: bool, runner: Runner
) -> tuple[str, list[str]]:
    """Submits the lines as one batch, and returns the batch's id and its jobs' ids.

    The idempotency key is the hash of the jobs, which covers every file that they name. So the same command
    resumes the same batch, and no state is kept here.
    """
    key = sha256(json_line([secrets.token_hex() if again else "", [one.body for one in lines]]))
    batch_id, ids = "", list[str]()
    with runner.progress("submitting") as bar:
        for number, part in enumerate(_parts(lines)):
            try:
                bodies = [one.body for one in part]
                accepted = client.submit_batch(
                    bodies, add_to=batch_id or None, idempotency_key=f"{key}-{number}"
                )
            except InputError as error:
                raise type(error)(_in_file(problem, part, name) for problem in error.problems) from None
            if not batch_id:
                runner.say(f"batch {accepted.id}: {len(lines)} jobs")
            batch_id = accepted.id
            ids += accepted.job_ids
            bar.update(len(ids), len(lines))
    return batch_id, ids


def wait_for_batch(client: Client, batch_id: str, runner: Runner) -> dict[str, Job]:
    """Waits until all of a batch's jobs have ended, and returns them by id."""
    with runner.progress("jobs") as bar:

        def show(now: Batch) -> None:
            unfinished = now.counts.queued + now.counts.running
            stalled = client.jobs(batch_id=batch_id, states=["queued"], page_size=1)
            obstacle = None if now.counts.running else next((job.waiting_for for job in stalled), None)
            bar.update(now.total - unfinished, now.total, obstacle)

        client.wait_for_batch(batch_id, on_change=show)
    return {job.id: job for job in client.jobs(batch_id=batch_id, page_size=500)}


def _in_file(problem: Problem, part: Sequence[BatchLine], name: str) -> Problem:
    if found := re.match(r"jobs\[(\d+)\][.:]? ?(.*)", problem.message, re.DOTALL):
        return Problem(found[2], name, part[int(found[1])].number)
    return problem


def result_row(source: BatchLine, job: Job) -> dict[str, Any]:
    facts = {**job.model_dump(), **job.progress.model_dump(), "message": job.error}
    facts |= {"line": source.number, "job_id": job.id}
    return {name: facts[name] for name in _COLUMNS}


def as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([cell(row[name]) for name in _COLUMNS] for row in rows)])
    return text.getvalue().encode()


def as_jsonl(rows: Sequence[dict[str, Any]], client: Client) -> bytes:
    """The rows as JSON Lines, each with its job's whole `result` added."""
    for row in rows:
        row["result"] = client.result(row["job_id"]) if row["state"] == "completed" else None
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
