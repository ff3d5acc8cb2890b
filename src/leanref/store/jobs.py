"""Recording, finding and cancelling jobs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa

from leanref.errors import Conflict
from leanref.files.hashing import sha256
from leanref.store.ceilings import ROW_BYTES, usage_of
from leanref.store.database import Database, id_begins, slices
from leanref.store.objects import NoSuchObject, ObjectStore, hash_list, sizes
from leanref.store.order import first_round
from leanref.store.records import JobRecord, NewJob, NewResult, State, new_id
from leanref.store.schema import batches, chunks, claims, counters, jobs, labels
from leanref.store.transitions import Transitions, lock_job

Query = TypeVar("Query", bound=sa.Select[*tuple[Any, ...]])

_GET = sa.select(jobs).where(jobs.c.id == sa.bindparam("wanted"))
_INSERT = sa.insert(jobs).returning(*jobs.c, sort_by_parameter_order=True)
_INSERT_CHUNK = sa.insert(chunks)


@dataclass(frozen=True)
class Idempotency:
    """A client's Idempotency-Key for a submission, with the hash of what it submitted under that key."""

    owner: str
    key: str
    body_sha256: str

    def key_of(self, index: int) -> str:
        return f"{sha256(self.key)} {index:07}"


@dataclass(frozen=True)
class JobFilter:
    states: Sequence[str] = ()
    kind: str | None = None
    batch_id: str | None = None
    labels: Sequence[tuple[str, str]] = ()
    without_kind: str | None = None

    def apply(self, query: Query) -> tuple[Query, sa.ColumnElement[int]]:
        """The narrowed query, and the column by which an index already orders it."""
        order = jobs.c.seq
        for index, (key, value) in enumerate(self.labels):
            label = labels.alias(f"label{index}")
            query = query.join(label, label.c.job == jobs.c.seq).where(
                label.c.key == key, label.c.value == value
            )
            if index == 0 and self.batch_id is None:
                order = label.c.job
        if self.states:
            query = query.where(jobs.c.state.in_(self.states))
        if self.kind is not None:
            query = query.where(jobs.c.kind == self.kind)
        if self.without_kind is not None:
            query = query.where(jobs.c.kind != self.without_kind)
        if self.batch_id is not None:
            query = query.where(
                jobs.c.batch_id == self.batch_id
                if len(self.batch_id) == 24
                else id_begins(jobs.c.batch_id, self.batch_id)
            )
        return query, order


def chunk_size(items: int) -> int:
    """The items in each chunk: few enough to spread a job over workers, but enough that leases cost
    little.
    """
    return min(max(items // 8, 4), 64)


class Jobs:
    def __init__(self, database: Database, objects: ObjectStore, transitions: Transitions) -> None:
        self._database = database
        self._objects = objects
        self._transitions = transitions

    def add(
        self,
        new: Sequence[NewJob],
        *,
        idempotency: Idempotency | None = None,
        batch_id: str | None = None,
        max_queued: int | None = None,
    ) -> list[JobRecord]:
        """Queues all of one owner's jobs or none. A repeated submission gives the jobs that it first made."""
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            self._database.lock(connection, "submission")
            if idempotency and (earlier := self._replay(connection, idempotency)):
                return earlier
            usage = usage_of(connection, new[0].owner)
            usage.require_queue_room(len(new), sum(len(job.items) for job in new), max_queued)
            usage.require_storage(sum(map(_size, new)))
            records = self._insert(connection, new, idempotency, batch_id)
            if batch_id is not None:
                row = {"id": batch_id, "owner": records[0].owner, "created_at": records[0].created_at}
                connection.execute(self._database.insert(batches).on_conflict_do_nothing(), row)
            lines = {(job.lane, job.owner, job.priority) for job in records}
            rounds = {line: first_round(connection, *line) if usage.queued_items else 0 for line in lines}
            rows = (
                row
                for job, record in zip(new, records, strict=True)
                for row in _chunks(job, record, rounds[record.lane, record.owner, record.priority])
            )
            for piece in slices(rows, 100):
                connection.execute(_INSERT_CHUNK, piece)
            return records

    def add_finished(
        self, new: NewJob, result: NewResult, seconds: float, idempotency: Idempotency | None = None
    ) -> JobRecord:
        """Records a job that ran without the queue, unless one with the same key has been recorded."""
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            self._database.lock(connection, "submission")
            if idempotency and (earlier := self._replay(connection, idempotency)):
                return earlier[0]
            [job] = self._insert(connection, [new], idempotency, None, started_ago=seconds)
            return self._transitions.complete(connection, job, result)

    def _insert(
        self,
        connection: sa.Connection,
        new: Sequence[NewJob],
        idempotency: Idempotency | None,
        batch_id: str | None,
        started_ago: float | None = None,
    ) -> list[JobRecord]:
        created_at = self._database.now(connection) - (started_ago or 0)
        held: dict[str, bytes] = {}
        rows = []
        for index, job in enumerate(new):
            if job.claim:
                self._claim(connection, *job.claim)
            inputs = hash_list(job.inputs)
            held |= {**job.objects, sha256(job.request): job.request, sha256(inputs): inputs}
            copied = ("kind", "owner", "scope", "priority", "environment", "toolchain", "no_cache", "keep")
            rows.append(
                {name: getattr(job, name) for name in copied}
                | {
                    "id": new_id(),
                    "state": State.QUEUED.value,
                    "lane": job.lane.value,
                    "labels": dict(job.labels),
                    "batch_id": batch_id,
                    "idempotency_key": idempotency and idempotency.key_of(index),
                    "body_sha256": idempotency and idempotency.body_sha256,
                    "request_sha256": sha256(job.request),
                    "inputs_sha256": sha256(inputs),
                    "total": len(job.items),
                    "max_seconds": job.max_seconds,
                    "input_bytes": job.input_bytes,
                    "stored_bytes": _size(job),
                    "created_at": created_at,
                    "started_at": None if started_ago is None else created_at,
                }
            )
        # Pruning may have removed inputs since the jobs were planned. Our lock keeps it from running now.
        needed = {digest for job in new for digest in job.inputs} - held.keys()
        if gone := needed - sizes(connection, needed).keys():
            raise NoSuchObject(min(gone))
        self._objects.add(connection, held)
        records = [JobRecord(*row) for row in connection.execute(_INSERT, rows)]
        pairs = [{"key": k, "value": v, "job": job.seq} for job in records for k, v in job.labels.items()]
        if pairs:
            connection.execute(sa.insert(labels), pairs)
        return records

    def _claim(self, connection: sa.Connection, name: str, digest: str) -> None:
        row = {"name_sha256": sha256(name), "sha256": digest}
        connection.execute(self._database.insert(claims).on_conflict_do_nothing(), row)
        holder = connection.scalar(sa.select(claims.c.sha256).filter_by(name_sha256=sha256(name)))
        if holder != digest:
            raise Conflict(f"{name} is taken by other content ({holder}) and never changes; use a new name")

    def _replay(self, connection: sa.Connection, idempotency: Idempotency) -> list[JobRecord]:
        keys = jobs.c.idempotency_key.between(idempotency.key_of(0), idempotency.key_of(9_999_999))
        query = sa.select(jobs).where(jobs.c.owner == idempotency.owner, keys)
        earlier = sorted((JobRecord(*row) for row in connection.execute(query)), key=lambda job: job.seq)
        if earlier and earlier[0].body_sha256 != idempotency.body_sha256:
            raise Conflict("this Idempotency-Key was used for a different request; use a new key")
        return earlier

    def replay(self, idempotency: Idempotency) -> list[JobRecord]:
        with self._database.read() as connection:
            return self._replay(connection, idempotency)

    def get(self, job_id: str) -> JobRecord | None:
        with self._database.read() as connection:
            row = connection.execute(_GET, {"wanted": job_id}).first()
        return JobRecord(*row) if row else None

    def starting_with(self, prefix: str) -> list[JobRecord]:
        """Up to two jobs whose ids begin with these hexadecimal digits."""
        with self._database.read() as connection:
            query = sa.select(jobs).where(id_begins(jobs.c.id, prefix)).limit(2)
            return [JobRecord(*row) for row in connection.execute(query)]

    def with_result(self, kind: str, result_sha256: str) -> list[JobRecord]:
        query = sa.select(jobs).filter_by(kind=kind, result_sha256=result_sha256).order_by(jobs.c.seq)
        with self._database.read() as connection:
            return [JobRecord(*row) for row in connection.execute(query)]

    def page(
        self, where: JobFilter, *, limit: int = 50, cursor: int | None = None, oldest_first: bool = False
    ) -> list[JobRecord]:
        """Jobs, newest first. `cursor` is the `seq` of the last job on the page before."""
        query, order = where.apply(sa.select(jobs))
        if cursor is not None:
            query = query.where(order > cursor if oldest_first else order < cursor)
        query = query.order_by(order if oldest_first else order.desc()).limit(limit)
        with self._database.read() as connection:
            return [JobRecord(*row) for row in connection.execute(query)]

    def counts(self, where: JobFilter) -> dict[str, int]:
        """The number of jobs in each state."""
        found = dict.fromkeys((state.value for state in State), 0)
        with self._database.read() as connection:
            if where == JobFilter():
                where = JobFilter(states=[state.value for state in State if not state.finished])
                names = {f"stored {state}": state for state in found}
                for name, value in connection.execute(sa.select(counters).where(counters.c.name.in_(names))):
                    found[names[name]] = int(value)
            query, _ = where.apply(sa.select(jobs.c.state, sa.func.count()).select_from(jobs))
            for state, count in connection.execute(query.group_by(jobs.c.state)):
                found[state] = count
        return found

    def cancel(self, job: JobRecord) -> JobRecord:
        """Cancels a job and returns it. A job that has already ended stays as it was."""
        with self._database.write() as connection:
            current = lock_job(connection, job.seq)
            if current is None or current.finished:
                return current or job
            return self._transitions.cancel(connection, current)

    def cancel_all(self, **having: str) -> None:
        """Cancels the unfinished jobs that have this `batch_id` or `owner`."""
        query = sa.select(jobs.c.seq).filter_by(**having).where(jobs.c.finished_at.is_(None))
        with self._database.read() as connection:
            unfinished = [row.seq for row in connection.execute(query.order_by(jobs.c.seq))]
        for piece in slices(unfinished, 200):
            with self._database.write() as connection:
                # Lock all the jobs before ending any. Ending one locks the counters, which a worker that
                # holds another of these jobs may be waiting for.
                for job in [lock_job(connection, seq) for seq in piece]:
                    if job and not job.finished:
                        self._transitions.cancel(connection, job)


def _size(job: NewJob) -> int:
    """What a job stores before it runs. Its uploads have been counted already."""
    return ROW_BYTES + len(job.request) + sum(map(len, job.objects.values()))


def _chunks(new: NewJob, job: JobRecord, round_: int) -> list[dict[str, Any]]:
    size = chunk_size(len(new.items))
    shared = {"job": job.seq, "lane": job.lane, "owner": job.owner, "rank": -job.priority}
    shared |= {"environment": job.environment, "toolchain": job.toolchain}
    # A job with no items still needs a worker to assemble its result.
    return [
        {
            **shared,
            "start": start,
            "round": round_ + start // size,
            "work": list(new.items[start : start + size]),
        }
        for start in range(0, max(len(new.items), 1), size)
    ]
