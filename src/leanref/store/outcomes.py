"""The finished items of jobs, in the order in which they finished."""

import json
import zlib
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import sqlalchemy as sa

from leanref.limits import MIB
from leanref.store.database import Database
from leanref.store.records import JobRecord
from leanref.store.schema import outcomes

# Outcomes keyed by their items' positions in the plan, and ordered by when they finished.
NewOutcomes = Mapping[int, Mapping[str, Any]]

_PAGE_BYTES = 2 * MIB
_OF_JOB = outcomes.c.job == sa.bindparam("of_job")
_RANGE: tuple[Any, Any] = (sa.bindparam("first"), sa.bindparam("last"))
_INSERT = sa.insert(outcomes)
_POSITIONS = sa.select(outcomes.c.position).where(_OF_JOB, outcomes.c.position.between(*_RANGE))
_IN_TURN = sa.select(outcomes).where(_OF_JOB, outcomes.c.turn.between(*_RANGE)).order_by(outcomes.c.turn)
_SIZES = _IN_TURN.with_only_columns(outcomes.c.size)
_PACKED = _IN_TURN.with_only_columns(outcomes.c.packed)


def finished_positions(connection: sa.Connection, job: JobRecord, first: int, last: int) -> set[int]:
    if not job.done:
        return set()
    return set(connection.scalars(_POSITIONS, {"of_job": job.seq, "first": first, "last": last}))


def add_outcomes(
    connection: sa.Connection, job: JobRecord, new: NewOutcomes
) -> tuple[list[Mapping[str, Any]], int]:
    """Stores the outcomes that are new. Returns them and their size, which the caller must add to the job.

    An outcome's `turn` is its number in the order of finishing. The job's row is locked, so turns have no
    gaps and are committed in order, and a reader misses none.
    """
    known = finished_positions(connection, job, min(new), max(new)) if new else set()
    fresh = {at: outcome for at, outcome in new.items() if at not in known}
    rows, size = [], 0
    for turn, (at, outcome) in enumerate(fresh.items(), job.done):
        text = json.dumps(outcome, separators=(",", ":")).encode()
        packed, size = zlib.compress(text, 1), size + len(text)
        rows.append({"job": job.seq, "turn": turn, "position": at, "size": len(text), "packed": packed})
    if rows:
        connection.execute(_INSERT, rows)
    return list(fresh.values()), size


class Outcomes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, job: JobRecord, skip: int, limit: int) -> list[dict[str, Any]]:
        """Up to `limit` outcomes after the first `skip`, and fewer if they are large."""
        with self._database.read() as connection:
            wanted = {"of_job": job.seq, "first": skip, "last": skip + limit - 1}
            totals = list(accumulate(connection.scalars(_SIZES, wanted)))
            if not totals:
                return []
            wanted["last"] = skip + max(sum(total <= _PAGE_BYTES for total in totals), 1) - 1
            return [json.loads(zlib.decompress(packed)) for packed in connection.scalars(_PACKED, wanted)]

    def sizes(self, job: JobRecord) -> list[int]:
        with self._database.read() as connection:
            return list(connection.scalars(_SIZES, {"of_job": job.seq, "first": 0, "last": job.total}))

    def all(self, job: JobRecord) -> Iterator[dict[str, Any]]:
        """Yields all of a job's outcomes, a page at a time, since together they may not fit in memory."""
        skip = 0
        while page := self.page(job, skip, 1000):
            yield from page
            skip += len(page)
