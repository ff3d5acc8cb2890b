"""The steps that change a job, each inside the caller's transaction.

Every writer locks the job's row before it touches a chunk. So a job ends once, and writers cannot deadlock.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from leanref.files.hashing import sha256
from leanref.store.ceilings import bytes_counter
from leanref.store.counters import Counters
from leanref.store.database import Database, storable
from leanref.store.objects import ObjectStore, hash_list
from leanref.store.records import VERDICT_COLUMNS, JobRecord, NewResult, State
from leanref.store.schema import chunks, jobs

# The upper bounds of the histogram of seconds from acceptance to result.
DURATION_BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0, 1800.0, 10800.0, float("inf"))

_SEQ: sa.BindParameter[int] = sa.bindparam("wanted")
_LOCK = sa.select(jobs).where(jobs.c.seq == _SEQ).with_for_update(key_share=True)
_UPDATE = sa.update(jobs).where(jobs.c.seq == _SEQ)
_DROP_CHUNKS = sa.delete(chunks).where(chunks.c.job == _SEQ)


def lock_job(connection: sa.Connection, seq: int) -> JobRecord | None:
    row = connection.execute(_LOCK, {"wanted": seq}).first()
    return JobRecord(*row) if row else None


def update_job(connection: sa.Connection, job: JobRecord, **values: Any) -> JobRecord:
    connection.execute(_UPDATE, {"wanted": job.seq, **values})
    return JobRecord(**{**vars(job), **values})


def tally(finished: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Counts outcomes as the columns of `jobs` do: done, cached, and each verdict."""
    counts = dict.fromkeys(("done", "cached", *VERDICT_COLUMNS.values()), 0)
    for outcome in finished:
        counts["done"] += 1
        counts["cached"] += bool(outcome.get("cached"))
        if verdict := outcome.get("verdict"):
            counts[VERDICT_COLUMNS[verdict]] += 1
    return counts


class Transitions:
    def __init__(self, database: Database, objects: ObjectStore) -> None:
        self._database = database
        self._objects = objects
        self._counters = Counters(database)

    def complete(self, connection: sa.Connection, job: JobRecord, result: NewResult) -> JobRecord:
        files = {name: sha256(data) for name, data in result.files.items()}
        outputs = hash_list({*files.values(), *result.needs})
        held = {files[name]: data for name, data in result.files.items()}
        held = {**result.objects, **held, sha256(outputs): outputs}
        self._objects.add(connection, held)
        return self._end(
            connection,
            job,
            State.COMPLETED,
            result_sha256=files[result.main],
            main=result.main,
            files=files,
            summary=dict(result.summary),
            outputs_sha256=sha256(outputs),
            stored_bytes=job.stored_bytes + sum(map(len, held.values())),
            **tally(result.outcomes),
        )

    def fail(self, connection: sa.Connection, job: JobRecord, error: str, bad_input: bool = False) -> None:
        self._end(connection, job, State.ERRORED, error=storable(error), bad_input=bad_input)

    def cancel(self, connection: sa.Connection, job: JobRecord) -> JobRecord:
        return self._end(connection, job, State.CANCELLED)

    def _end(self, connection: sa.Connection, job: JobRecord, state: State, **values: Any) -> JobRecord:
        now = self._database.now(connection)
        ended = update_job(connection, job, state=state.value, finished_at=now, **values)
        # Deleting the job's chunks deletes their leases, which is what stops the workers that hold them.
        connection.execute(_DROP_CHUNKS, {"wanted": job.seq})
        amounts: dict[str, float] = {f"stored {state}": 1, f"ended {job.kind} {state}": 1}
        amounts |= {f"verdicts {job.kind} {verdict}": count for verdict, count in ended.verdicts.items()}
        amounts[f"cached {job.kind}"] = ended.cached
        amounts[bytes_counter(job.owner)] = ended.stored_bytes
        if state is State.COMPLETED:
            seconds = max(0.0, now - job.created_at)
            bound = next(bound for bound in DURATION_BUCKETS if seconds <= bound)
            amounts |= {f"seconds {job.kind}": seconds, f"within {job.kind} {bound}": 1}
        self._counters.bump(connection, amounts)
        return ended
