"""Figures about the whole service, for metrics and dashboards."""

from dataclasses import dataclass

import sqlalchemy as sa

from leanref.store.database import Database
from leanref.store.records import VERDICT_COLUMNS, Lane, State
from leanref.store.schema import counters, jobs


@dataclass(frozen=True)
class Depth:
    """The unfinished work in one lane."""

    queued: int = 0
    running: int = 0
    items: int = 0
    oldest_queued_seconds: float = 0


@dataclass(frozen=True)
class Period:
    """The jobs that ended in one stretch of time, and their items."""

    start: float
    jobs: int
    verdicts: dict[str, int]


class Statistics:
    def __init__(self, database: Database) -> None:
        self._database = database

    def depth(self) -> dict[str, Depth]:
        queued = jobs.c.state == State.QUEUED.value
        query = (
            sa.select(
                jobs.c.lane,
                sa.func.count().filter(queued),
                sa.func.count().filter(~queued),
                sa.func.sum(jobs.c.total - jobs.c.done),
                sa.func.min(jobs.c.created_at).filter(queued),
            )
            .where(jobs.c.state.in_([State.QUEUED.value, State.RUNNING.value]))
            .group_by(jobs.c.lane)
        )
        found = {lane.value: Depth() for lane in Lane}
        with self._database.read() as connection:
            now = self._database.now(connection)
            for lane, waiting, running, items, oldest in connection.execute(query):
                found[lane] = Depth(waiting, running, items, max(0, now - (oldest or now)))
        return found

    def history(self, periods: int = 60, seconds: int = 60) -> list[Period]:
        """The latest periods, oldest first, empty ones included."""
        with self._database.read() as connection:
            first = (int(self._database.now(connection)) // seconds - periods + 1) * seconds
            # Integer division, since SQLite may be built without `floor`.
            index = (sa.cast((jobs.c.finished_at - first) * 1000, sa.BigInteger) // (seconds * 1000)).label(
                "n"
            )
            sums = (sa.func.sum(jobs.c[column]) for column in VERDICT_COLUMNS.values())
            query = sa.select(index, sa.func.count(), *sums).where(jobs.c.finished_at >= first).group_by("n")
            rows = {row[0]: row[1:] for row in connection.execute(query)}
        empty = (0,) * (1 + len(VERDICT_COLUMNS))
        return [
            Period(first + n * seconds, count, dict(zip(VERDICT_COLUMNS, verdicts, strict=True)))
            for n in range(periods)
            for count, *verdicts in [rows.get(n, empty)]
        ]

    def counters(self) -> dict[str, float]:
        with self._database.read() as connection:
            return {row.name: row.value for row in connection.execute(sa.select(counters))}
