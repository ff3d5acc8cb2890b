"""Why an unfinished job has no item running."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from leanref.store.database import Database
from leanref.store.records import JobRecord
from leanref.store.schema import chunks
from leanref.store.workers import WorkerRecord, obstacle

_LEASED = sa.select(chunks.c.job, chunks.c.lane, chunks.c.owner, chunks.c.rank).where(chunks.c.expires_at > 0)
# A job this new is still on its way to a worker.
_NEW_SECONDS = 0.25


def reasons_for_waiting(
    database: Database, jobs: Sequence[JobRecord], workers: Sequence[WorkerRecord]
) -> dict[str, str | None]:
    """Why each of these unfinished jobs is waiting, by its id; None if it is running or about to."""
    reasons = {job.id: obstacle(job, workers) for job in jobs}
    now = time.time()
    if unexplained := [job for job in jobs if not reasons[job.id] and now - job.created_at > _NEW_SECONDS]:
        with database.read() as connection:
            leased = connection.execute(_LEASED).all()
        for job in unexplained:
            ahead = [chunk for chunk in leased if chunk.lane == job.lane]
            if not ahead or any(chunk.job == job.seq for chunk in ahead):
                continue
            if any(-chunk.rank > job.priority for chunk in ahead):
                reasons[job.id] = "jobs of a higher priority go first"
            elif all(chunk.owner == job.owner for chunk in ahead):
                reasons[job.id] = "its turn: the slots are busy with its own token's other jobs"
            else:
                reasons[job.id] = "its turn: the slots are busy, and are shared with other tokens"
    return reasons
