"""Removing old jobs, or one token's, and then whatever no remaining job needs."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from leanref.files.hashing import sha256
from leanref.store import Store
from leanref.store.cache import key_prefix
from leanref.store.ceilings import ROW_BYTES, bytes_counter
from leanref.store.database import StoreFull, slices
from leanref.store.objects import Damaged, sizes
from leanref.store.records import State
from leanref.store.schema import batches, catalogs, jobs, objects, outcomes, steps, uploads, verdicts
from leanref.store.space import despite_full_disk, empty_log, give_back_space
from leanref.wire import Pruned

Condition = sa.ColumnElement[bool]

# A new object is spared for this long, because the job that will name it may not have come yet.
_GRACE_SECONDS = 3600
# Where deleting all at once needs more room than the disk has, this many rows of each table are tried.
_ROWS_AT_ONCE = (None, 20_000, 2000, 200, 20, 1)
_UNFINISHED = (State.QUEUED.value, State.RUNNING.value)
_IS_RECORD = sa.and_(jobs.c.keep, jobs.c.state == State.COMPLETED.value)


@dataclass(frozen=True)
class _Selection:
    """The rows that may be removed. A catalog or an object is removed only if nothing else needs it."""

    jobs: Condition
    catalogs: Condition
    objects: Condition
    verdicts: Condition
    # Whether the objects that those jobs name may go too, however recent they are.
    with_named_objects: bool = False


def prune(store: Store, days: float, *, dry_run: bool = False, grace: float = _GRACE_SECONDS) -> Pruned:
    """Removes jobs that ended over `days` ago, and then the catalogs and objects that nothing needs.

    It spares unfinished jobs and their batches, frozen runs and scores, and everything that those name.
    """

    def select(connection: sa.Connection) -> _Selection:
        now = store.database.now(connection)
        cutoff = now - days * 86_400
        other = jobs.alias()
        live = other.c.state.in_(_UNFINISHED)
        in_live_batch = sa.select(other.c.batch_id).where(live, other.c.batch_id.is_not(None))
        # A running job's new objects are not yet listed as its own, so spare all that is newer than its
        # start.
        began = connection.scalar(sa.select(sa.func.min(other.c.started_at)).where(live))
        recent = min(now - grace, began or now)
        return _Selection(
            jobs=sa.and_(
                jobs.c.finished_at < cutoff,
                ~_IS_RECORD,
                sa.or_(jobs.c.batch_id.is_(None), jobs.c.batch_id.not_in(in_live_batch)),
            ),
            catalogs=catalogs.c.created_at < min(cutoff, recent),
            objects=objects.c.created_at < recent,
            verdicts=verdicts.c.written_at < cutoff,
        )

    return _remove(store, select, dry_run)


def drop(store: Store, owner: str, *, records: bool = False, dry_run: bool = False) -> Pruned:
    """Removes an owner's jobs, uploads and cached verdicts, however recent, but none that others need."""
    if not dry_run:
        despite_full_disk(store.database, lambda: store.jobs.cancel_all(owner=owner))
    prefix = key_prefix(owner)
    selection = _Selection(
        jobs=sa.and_(
            jobs.c.owner == owner,
            sa.true() if dry_run else jobs.c.finished_at.is_not(None),
            sa.true() if records else ~_IS_RECORD,
        ),
        catalogs=catalogs.c.owner == owner,
        objects=objects.c.sha256.in_(sa.select(uploads.c.sha256).filter_by(owner=owner)),
        verdicts=verdicts.c.key.startswith(prefix, autoescape=True),
        with_named_objects=True,
    )
    return _remove(store, lambda _: selection, dry_run, owner)


def _remove(
    store: Store, select: Callable[[sa.Connection], _Selection], dry_run: bool, owner: str | None = None
) -> Pruned:
    database = store.database
    # The objects that removed jobs named. A later pass could not otherwise find them.
    orphans: set[str] = set()

    def sweep(limit: int | None) -> tuple[Pruned, bool]:
        with database.write() as connection:
            database.lock(connection, "objects")  # No job may gain an object between marking and sweeping.
            removal = _Removal(connection, select(connection), owner, orphans)
            return removal.report(dry_run), dry_run or removal.delete(store, limit)

    report, is_done, limits = None, False, list(_ROWS_AT_ONCE)
    while not is_done:
        try:
            found, is_done = despite_full_disk(database, lambda: sweep(limits[0]))
            report = report or found
        except StoreFull:
            limits.pop(0)
            if not limits:
                raise
        if not is_done:
            empty_log(database)
    if not dry_run:
        give_back_space(database)
    assert report
    return report


class _Removal:
    """The jobs, catalogs and objects that a selection would remove, worked out within one transaction."""

    def __init__(
        self, connection: sa.Connection, selection: _Selection, owner: str | None, orphans: set[str]
    ) -> None:
        self._connection, self._selection, self._owner = connection, selection, owner
        facts = sa.select(jobs.c.seq, jobs.c.state, jobs.c.owner, jobs.c.stored_bytes)
        self.jobs = connection.execute(facts.where(selection.jobs).order_by(jobs.c.seq)).all()
        needed = self._named_by(~sa.func.coalesce(selection.jobs, sa.false()))
        self.catalogs = (
            set(connection.scalars(sa.select(catalogs.c.sha256).where(selection.catalogs))) - needed
        )
        kept = set(connection.scalars(sa.select(catalogs.c.sha256))) - self.catalogs
        needed.update(
            kept, (name for data in self._read(kept) for name in json.loads(data)["files"].values())
        )
        query = sa.select(objects.c.sha256, objects.c.size).where(selection.objects)
        found = {row.sha256: row.size for row in connection.execute(query)}
        if selection.with_named_objects:
            orphans |= self._named_by(selection.jobs)
            found |= sizes(connection, orphans)
            others = set(connection.scalars(sa.select(uploads.c.sha256).where(uploads.c.owner != owner)))
            found = {digest: size for digest, size in found.items() if digest not in others}
        self.objects = {digest: size for digest, size in found.items() if digest not in needed}

    def _named_by(self, which_jobs: Condition) -> set[str]:
        named, lists = set[str](), set[str]()
        query = sa.select(jobs.c.request_sha256, jobs.c.inputs_sha256, jobs.c.outputs_sha256)
        for request, *listed in self._connection.execute(query.where(which_jobs)):
            named.add(request)
            lists.update(filter(None, listed))
        named.update(self._connection.scalars(sa.select(steps.c.sha256).join(jobs).where(which_jobs)))
        named.update(lists, (name for data in self._read(lists) for name in data.decode().split()))
        return named

    def _read(self, digests: set[str]) -> Iterable[bytes]:
        for piece in slices(digests, 20):
            query = sa.select(objects.c.sha256, objects.c.data).where(objects.c.sha256.in_(piece))
            found = {row.sha256: row.data for row in self._connection.execute(query)}
            for digest in piece:
                if sha256(found.get(digest, b"?")) != digest:
                    raise Damaged(
                        f"the object {digest}, which lists what to keep, is damaged; nothing was pruned"
                    )
                yield found[digest]

    def report(self, dry_run: bool) -> Pruned:
        expired = sa.select(sa.func.count()).where(self._selection.verdicts)
        return Pruned(
            dry_run=dry_run,
            jobs=len(self.jobs),
            catalogs=len(self.catalogs),
            objects=len(self.objects),
            bytes=sum(self.objects.values()),
            cached_verdicts=self._connection.execute(expired).scalar_one(),
        )

    def _delete(self, column: sa.Column[Any], keys: Collection[Any]) -> None:
        for piece in slices(keys):
            self._connection.execute(sa.delete(column.table).where(column.in_(piece)))

    def _delete_some(self, table: sa.Table, which: Condition, limit: int | None) -> bool:
        """Deletes up to `limit` matching rows, and returns whether none are left."""
        some = sa.tuple_(*table.primary_key).in_(sa.select(*table.primary_key).where(which).limit(limit))
        deleted = self._connection.execute(sa.delete(table).where(which if limit is None else some))
        return limit is None or deleted.rowcount < limit

    def delete(self, store: Store, limit: int | None) -> bool:
        """Deletes up to `limit` rows of each table, and returns whether all is now removed.

        Rows that refer to others go first.
        """
        connection, selection = self._connection, self._selection
        if not (
            self._delete_some(verdicts, selection.verdicts, limit)
            and self._delete_some(
                outcomes, outcomes.c.job.in_(sa.select(jobs.c.seq).where(selection.jobs)), limit
            )
        ):
            return False
        amounts = Counter[str]()
        for job in self.jobs[:limit]:
            amounts.subtract({f"stored {job.state}": 1, bytes_counter(job.owner): job.stored_bytes})
        self._delete(jobs.c.seq, [job.seq for job in self.jobs[:limit]])
        is_done = limit is None or len(self.jobs) <= limit
        if is_done:
            connection.execute(sa.delete(batches).where(~sa.exists().where(jobs.c.batch_id == batches.c.id)))
            self._delete(catalogs.c.sha256, self.catalogs)
            largest = sorted(self.objects, key=self.objects.__getitem__, reverse=True)[:limit]
            for piece in slices(largest):
                amounts.subtract(self._forget_uploads(uploads.c.sha256.in_(piece)))
            self._delete(objects.c.sha256, largest)
            is_done = len(largest) == len(self.objects)
        if is_done and self._owner:  # What others still need is no longer counted as this owner's.
            amounts.subtract(self._forget_uploads(uploads.c.owner == self._owner))
        store.counters.bump(connection, amounts)
        return is_done

    def _forget_uploads(self, which: Condition) -> dict[str, int]:
        """Deletes records of uploads, and returns the bytes that they had added to each owner's counter."""
        totals = (
            sa.select(uploads.c.owner, sa.func.sum(objects.c.size + ROW_BYTES)).join(objects).where(which)
        )
        rows = self._connection.execute(totals.group_by(uploads.c.owner)).all()
        self._connection.execute(sa.delete(uploads).where(which))
        return {bytes_counter(owner): int(size) for owner, size in rows}
