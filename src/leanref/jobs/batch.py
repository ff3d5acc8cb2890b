"""Submitting a batch file's jobs so that doing it again adds nothing, and tabulating how they ended."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

from leanref.client import Client
from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line, sha256
from leanref.files.spreadsheets import cell
from leanref.jobs.batch_file import Line
from leanref.limits import MIB
from leanref.wire import Job

# Changing either would make a batch that is half submitted look new.
_PART_JOBS = 100
_PART_BYTES = 4 * MIB
_COLUMNS = ["line", "job_id", "kind", "state", "total", "passed", "failed", "limit", "error", "cached"]
_COLUMNS += ["result_sha256", "message", "labels", "summary"]


def _parts(lines: Sequence[Line]) -> Iterator[list[Line]]:
    part: list[Line] = []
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
    client: Client, lines: Sequence[Line], name: str, salt: str = ""
) -> Iterator[tuple[str, list[str]]]:
    """Gives the batch's id and some job ids as each part is accepted.

    The key is the hash of the jobs, which covers every file that they name, so no state is kept here.
    """
    key = sha256(json_line([salt, [one.body for one in lines]]))
    batch_id = None
    for number, part in enumerate(_parts(lines)):
        try:
            bodies = [one.body for one in part]
            accepted = client.submit_batch(bodies, add_to=batch_id, idempotency_key=f"{key}-{number}")
        except InputError as error:
            raise type(error)(_in_file(problem, part, name) for problem in error.problems) from None
        batch_id = accepted.id
        yield batch_id, accepted.job_ids


def _in_file(problem: Problem, part: Sequence[Line], name: str) -> Problem:
    if found := re.match(r"jobs\[(\d+)\][.:]? ?(.*)", problem.message, re.DOTALL):
        return Problem(found[2], name, part[int(found[1])].number)
    return problem


def result_row(source: Line, job: Job) -> dict[str, Any]:
    facts = {**job.model_dump(), **job.progress.model_dump(), "message": job.error}
    facts |= {"line": source.number, "job_id": job.id}
    return {name: facts[name] for name in _COLUMNS}


def as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_COLUMNS, *([cell(row[name]) for name in _COLUMNS] for row in rows)])
    return text.getvalue().encode()
