"""The queue as workers use it: each takes a lease on a chunk, and saves outcomes under that lease.

Every write checks its lease, so a worker that comes back after losing one changes nothing.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from leanref.errors import LeanrefError
from leanref.limits import KIB
from leanref.store.ceilings import usage_of
from leanref.store.counters import Counters
from leanref.store.database import Database
from leanref.store.objects import ObjectStore
from leanref.store.order import IS_FREE, Waiting, heads
from leanref.store.outcomes import NewOutcomes, add_outcomes, finished_positions
from leanref.store.records import JobRecord, Lane, NewResult, State, new_id
from leanref.store.schema import chunks
from leanref.store.transitions import Transitions, lock_job, tally, update_job

_MINE = chunks.c.lease == sa.bindparam("token")
_FREE = {"lease": None, "worker": None, "expires_at": None}
# A running job is checked against its token's storage ceiling each time that it grows by this much.
_CHECKED_BYTES = 64 * KIB
_TAKE = (
    sa.update(chunks)
    .where(
        chunks.c.job == sa.bindparam("of_job"),
        chunks.c.start == sa.bindparam("at"),
        IS_FREE,
        chunks.c.not_before <= sa.bindparam("now"),
    )
    .returning(chunks.c.work, chunks.c.faults, chunks.c.losses)
)
_HOLDS = sa.select(chunks.c.start).where(_MINE)
_SET = sa.update(chunks).where(_MINE)
_TO_NEXT_ROUND = _SET.values(round=chunks.c.round + 1)
_DROP = sa.delete(chunks).where(_MINE)
_TWO_CHUNKS = sa.select(chunks.c.start).where(chunks.c.job == sa.bindparam("of_job")).limit(2)


class LeaseLost(LeanrefError):
    """The job has ended, or the chunk is now another worker's."""


@dataclass(frozen=True)
class Lease:
    token: str
    job: JobRecord
    # Each unfinished item's position in the plan, id and data.
    items: list[tuple[int, str, Mapping[str, Any]]]
    # How often the chunk was given back after a fault, and how often its worker vanished while holding it.
    faults: int
    losses: int


class Queue:
    def __init__(self, database: Database, objects: ObjectStore, transitions: Transitions) -> None:
        self._database = database
        self._objects = objects
        self._transitions = transitions
        self._counters = Counters(database)
        # When this process last claimed a chunk of each owner.
        self._served: dict[tuple[Lane, str], float] = {}

    def claim(
        self,
        worker: str,
        lane: Lane,
        environments: Collection[str],
        seconds: float,
        waiting: Waiting | None = None,
        toolchains: Collection[str] | None = None,
    ) -> Lease | None:
        """Leases the most urgent chunk that this worker can run. Among equals, owners take turns."""
        while True:
            with self._database.read() as connection:
                now = self._database.now(connection)
                found = heads(connection, lane.value, now, environments, toolchains, waiting)
            if not found:
                return None
            head = min(found, key=lambda head: (head.rank, self._served.get((lane, head.owner), 0), head.job))
            if lease := self._take(worker, head.job, head.start, seconds):
                self._served[lane, head.owner] = time.monotonic()
                return lease

    def _take(self, worker: str, seq: int, start: int, seconds: float) -> Lease | None:
        token = new_id()
        with self._database.write() as connection:
            job = lock_job(connection, seq)
            now = self._database.now(connection)
            values = {"lease": token, "worker": worker, "expires_at": now + seconds}
            chunk = connection.execute(_TAKE, {"of_job": seq, "at": start, "now": now, **values}).first()
            if job is None or chunk is None:
                return None
            if job.state == State.QUEUED:
                job = update_job(connection, job, state=State.RUNNING.value, started_at=now)
            done = finished_positions(connection, job, start, start + len(chunk.work) - 1)
        items = [(at, name, data) for at, (name, data) in enumerate(chunk.work, start) if at not in done]
        return Lease(token, job, items, chunk.faults, chunk.losses)

    @contextmanager
    def _holding(self, lease: Lease) -> Iterator[tuple[sa.Connection, JobRecord]]:
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            job = lock_job(connection, lease.job.seq)
            if job is None or connection.execute(_HOLDS, {"token": lease.token}).first() is None:
                raise LeaseLost
            yield connection, job

    def record(self, lease: Lease, new: NewOutcomes, objects: Mapping[str, bytes]) -> None:
        """Keeps finished items, and the objects that they made. Repeating it changes nothing."""
        with self._holding(lease) as (connection, job):
            self._record(connection, lease, job, new, objects)

    def _record(
        self,
        connection: sa.Connection,
        lease: Lease,
        job: JobRecord,
        new: NewOutcomes,
        objects: Mapping[str, bytes],
    ) -> None:
        # Stored afresh, because until the job ends only their recent age keeps pruning from these objects.
        self._objects.add(connection, objects, afresh=True)
        fresh, size = add_outcomes(connection, job, new)
        if fresh:
            _require_storage(connection, job, size)
            added = {**tally(fresh), "stored_bytes": size}
            update_job(connection, job, **{name: getattr(job, name) + added[name] for name in added})
            if lease.losses:  # The chunk is making progress, so it is not what killed its earlier workers.
                connection.execute(_SET, {"token": lease.token, "losses": 0})

    def close(self, lease: Lease, new: NewOutcomes, objects: Mapping[str, bytes]) -> bool:
        """Ends a chunk whose items are all done. True if it was the job's last.

        The last chunk stays leased until `complete`, so a crash while assembling loses nothing.
        """
        with self._holding(lease) as (connection, job):
            self._record(connection, lease, job, new, objects)
            if len(connection.execute(_TWO_CHUNKS, {"of_job": job.seq}).all()) == 1:
                return True
            connection.execute(_DROP, {"token": lease.token})
            return False

    def complete(self, lease: Lease, result: NewResult, new: NewOutcomes | None = None) -> None:
        """Ends the job with its result. `new` is what has not been recorded yet."""
        with self._holding(lease) as (connection, job):
            _, size = add_outcomes(connection, job, new or {})
            _require_storage(connection, job, size)
            self._transitions.complete(connection, replace(job, stored_bytes=job.stored_bytes + size), result)

    def fail(self, lease: Lease, error: str, *, bad_input: bool = False) -> None:
        with self._holding(lease) as (connection, job):
            self._transitions.fail(connection, job, error, bad_input)

    def release(self, lease: Lease, *, retry_in: float | None = None) -> None:
        """Gives a chunk back to the queue. With `retry_in` it counts as a fault, and waits that
        many seconds.
        """
        with self._holding(lease) as (connection, _):
            values: dict[str, Any] = dict(_FREE)
            if retry_in is not None:
                values |= {
                    "faults": lease.faults + 1,
                    "not_before": self._database.now(connection) + retry_in,
                }
            connection.execute(_TO_NEXT_ROUND, {"token": lease.token, **values})
            if retry_in is not None:
                self._counters.bump(connection, {"retries": 1})

    def held(self, tokens: Collection[str]) -> set[str]:
        """Which of these leases still stand."""
        with self._database.read() as connection:
            return set(connection.scalars(sa.select(chunks.c.lease).where(chunks.c.lease.in_(tokens))))

    def renew(self, tokens: Collection[str], seconds: float) -> None:
        # A row that is being changed is skipped: waiting could deadlock, and the next heartbeat will renew
        # it.
        free = sa.select(chunks.c.lease).where(chunks.c.lease.in_(tokens)).with_for_update(skip_locked=True)
        with self._database.write() as connection:
            expires_at = self._database.now(connection) + seconds
            connection.execute(sa.update(chunks).where(chunks.c.lease.in_(free)), {"expires_at": expires_at})

    def recover(self, max_attempts: int) -> list[str]:
        """Frees the chunks whose leases have expired, and returns their jobs' ids.

        A job ends as errored if one of its chunks loses `max_attempts` workers in a row.
        """
        with self._database.read() as connection:
            expired = chunks.c.expires_at < self._database.now(connection)
            found = connection.execute(sa.select(chunks.c.job, chunks.c.lease).where(expired)).all()
        recovered = []
        for seq, token in found:
            with self._database.write() as connection:
                job = lock_job(connection, seq)
                query = sa.select(chunks.c.losses, chunks.c.worker).where(_MINE, expired).with_for_update()
                chunk = connection.execute(query, {"token": token}).first()
                if job is None or chunk is None:
                    continue
                if chunk.losses + 1 < max_attempts:
                    connection.execute(_SET, {"token": token, "losses": chunk.losses + 1, **_FREE})
                    self._counters.bump(connection, {"lost_leases": 1})
                else:
                    cause = f"its worker died or froze {chunk.losses + 1} times in a row while running it"
                    cure = f"the last was {chunk.worker}, whose log and memory limit may say why"
                    self._transitions.fail(connection, job, f"{cause}; {cure}")
                recovered.append(job.id)
        return recovered


def _require_storage(connection: sa.Connection, job: JobRecord, more: int) -> None:
    if (job.stored_bytes + more) // _CHECKED_BYTES > job.stored_bytes // _CHECKED_BYTES:
        usage_of(connection, job.owner).require_storage(more)
