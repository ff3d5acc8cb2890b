"""Which workers are alive, and what each can run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from leanref.store.database import Database, storable
from leanref.store.records import JobRecord, Lane
from leanref.store.schema import workers


@dataclass(frozen=True)
class WorkerRecord:
    id: str
    slots: int
    # The sandbox's back end. None while it is being set up, or if that failed: `problem` then says why.
    sandbox: str | None
    problem: str | None
    environments: list[str]
    draining: bool
    started_at: float
    seen_at: float
    expires_at: float
    # Why Celery's messages do not reach it; None while they do.
    queue_problem: str | None
    # None if it takes jobs for any Lean.
    toolchains: list[str] | None
    names: list[str] | None

    def has(self, toolchain: str | None, environment: str | None) -> bool:
        has_lean = toolchain is None or self.toolchains is None or toolchain in self.toolchains
        return has_lean and (environment is None or environment in self.environments)


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def beat(
        self,
        worker: str,
        seconds: float,
        *,
        slots: int,
        sandbox: str | None = None,
        problem: str | None = None,
        environments: Collection[str] = (),
        draining: bool = False,
        queue_problem: str | None = None,
        toolchains: Collection[str] | None = None,
        names: Collection[str] = (),
    ) -> None:
        """Records a worker's heartbeat. The worker then counts as alive for `seconds`."""
        with self._database.write() as connection:
            now = self._database.now(connection)
            values = {
                "slots": slots,
                "sandbox": sandbox,
                "problem": problem and storable(problem),
                "environments": sorted(environments),
                "toolchains": None if toolchains is None else sorted(toolchains),
                "names": sorted(names),
                "draining": draining,
                "queue_problem": queue_problem and storable(queue_problem),
                "seen_at": now,
                "expires_at": now + seconds,
            }
            if not connection.execute(sa.update(workers).filter_by(id=worker), values).rowcount:
                connection.execute(sa.delete(workers).where(workers.c.expires_at < now))
                connection.execute(sa.insert(workers), {"id": worker, "started_at": now, **values})

    def leave(self, worker: str) -> None:
        with self._database.write() as connection:
            connection.execute(sa.delete(workers).filter_by(id=worker))

    def live(self) -> list[WorkerRecord]:
        with self._database.read() as connection:
            query = sa.select(workers).where(workers.c.expires_at > self._database.now(connection))
            return [WorkerRecord(*row) for row in connection.execute(query.order_by(workers.c.id))]


def obstacle(job: JobRecord, live: Sequence[WorkerRecord]) -> str | None:
    """Why none of the live workers can take an unfinished job; None if one can."""
    able = [worker for worker in live if not worker.draining]
    if not able:
        return "no worker is running"
    if job.lane != Lane.LEAN:
        return None
    if all(worker.problem for worker in able):
        return f"no worker has a working sandbox: {able[0].problem}"
    return missing_from_workers(job, able)


def missing_from_workers(job: JobRecord, live: Sequence[WorkerRecord]) -> str | None:
    """A message that says what a Lean job needs and no working worker has, and how to supply it."""
    working = [worker for worker in live if not (worker.draining or worker.problem)]
    if not working or any(worker.has(job.toolchain, job.environment) for worker in working):
        return None
    if job.environment and not any(worker.has(None, job.environment) for worker in working):
        return (
            f"no worker holds this project's Lake dependencies (environment {job.environment[:12]}); "
            "run `leanref env` for the project on a worker's machine"
        )
    if not any(worker.sandbox for worker in working):
        return None  # A worker that is still starting may be installing that Lean.
    return (
        f"no worker has Lean {job.toolchain}; run `leanref setup` with the project's folder, or with "
        "--toolchain, on a worker's machine"
    )
