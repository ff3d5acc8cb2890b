"""Removing old jobs, and then whatever no remaining job needs."""

import json
from collections import Counter
from collections.abc import Iterable

import sqlalchemy as sa

from leanref.files.hashing import sha256
from leanref.store import Store
from leanref.store.database import slices
from leanref.store.objects import Damaged
from leanref.store.records import State
from leanref.store.schema import batches, catalogs, jobs, objects, verdicts
from leanref.wire import Pruned

# An upload comes before the job that names it.
_GRACE_SECONDS = 3600


def prune(store: Store, days: float, *, dry_run: bool = False, grace: float = _GRACE_SECONDS) -> Pruned:
    """Spares unfinished jobs and their batches, frozen runs and scores, and everything that those name."""
    database = store.database
    with database.write() as connection:
        database.lock(connection, "objects")  # No job may gain an object between marking and sweeping.
        now = database.now(connection)
        cutoff = now - days * 86_400
        unfinished = jobs.c.state.in_([State.QUEUED.value, State.RUNNING.value])
        other = jobs.alias()
        in_live_batch = sa.select(other.c.batch_id).where(
            other.c.state.in_([State.QUEUED.value, State.RUNNING.value]), other.c.batch_id.is_not(None)
        )
        old = sa.and_(
            ~unfinished,
            jobs.c.finished_at < cutoff,
            ~sa.and_(jobs.c.keep, jobs.c.state == State.COMPLETED.value),
            sa.or_(jobs.c.batch_id.is_(None), jobs.c.batch_id.not_in(in_live_batch)),
        )
        doomed = {
            row.seq: row.state for row in connection.execute(sa.select(jobs.c.seq, jobs.c.state).where(old))
        }

        needed: set[str] = set()
        lists: set[str] = set()
        named = sa.select(jobs.c.seq, jobs.c.request_sha256, jobs.c.inputs_sha256, jobs.c.outputs_sha256)
        for seq, request, *listed in connection.execute(named):
            if seq not in doomed:
                needed.add(request)
                lists.update(filter(None, listed))
        needed.update(lists, (name for data in _read(connection, lists) for name in data.decode().split()))

        # What a running job has made so far is in no list yet.
        began = connection.scalar(sa.select(sa.func.min(jobs.c.started_at)).where(unfinished))
        recent = min(now - grace, began or now)
        uploaded = {row.sha256: row.created_at for row in connection.execute(sa.select(catalogs))}
        stale = {name for name, at in uploaded.items() if at < min(cutoff, recent) and name not in needed}
        kept = uploaded.keys() - stale
        needed.update(
            kept, (n for data in _read(connection, kept) for n in json.loads(data)["files"].values())
        )

        candidates = sa.select(objects.c.sha256, objects.c.size).where(objects.c.created_at < recent)
        unneeded = {
            row.sha256: row.size for row in connection.execute(candidates) if row.sha256 not in needed
        }
        expired = verdicts.c.written_at < cutoff
        report = Pruned(
            dry_run=dry_run,
            jobs=len(doomed),
            catalogs=len(stale),
            objects=len(unneeded),
            bytes=sum(unneeded.values()),
            cached_verdicts=connection.execute(sa.select(sa.func.count()).where(expired)).scalar_one(),
        )
        if not dry_run:
            for column, keys in (
                (jobs.c.seq, doomed),
                (catalogs.c.sha256, stale),
                (objects.c.sha256, unneeded),
            ):
                for piece in slices(keys):
                    connection.execute(sa.delete(column.table).where(column.in_(piece)))
            connection.execute(sa.delete(batches).where(~sa.exists().where(jobs.c.batch_id == batches.c.id)))
            connection.execute(sa.delete(verdicts).where(expired))
            removed = Counter(doomed.values())
            store.transitions.bump(connection, {f"stored {state}": -n for state, n in removed.items()})
    return report


def _read(connection: sa.Connection, digests: set[str]) -> Iterable[bytes]:
    for piece in slices(digests, 100):
        rows = connection.execute(
            sa.select(objects.c.sha256, objects.c.data).where(objects.c.sha256.in_(piece))
        )
        found = {row.sha256: row.data for row in rows}
        for digest in piece:
            if sha256(found.get(digest, b"?")) != digest:
                raise Damaged(
                    f"the object {digest}, which lists what to keep, is damaged; nothing was pruned"
                )
            yield found[digest]
