"""Reads batches, each with the totals of its jobs."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from leanref.store.database import Database, id_begins
from leanref.store.records import VERDICT_COLUMNS, State
from leanref.store.schema import batches, jobs

_TOTALS = ("total", "done", "cached", *VERDICT_COLUMNS.values())


@dataclass(frozen=True)
class BatchRecord:
    seq: int
    id: str
    owner: str
    created_at: float
    # The number of its jobs in each state, and the sums of their item counts (`done`, `passed` and so on).
    counts: dict[str, int]
    totals: dict[str, int]


class Batches:
    def __init__(self, database: Database) -> None:
        self._database = database

    def starting_with(self, prefix: str) -> list[BatchRecord]:
        return self._read(sa.select(batches).where(id_begins(batches.c.id, prefix)).limit(2))

    def page(self, *, limit: int = 20, cursor: int | None = None) -> list[BatchRecord]:
        query = sa.select(batches).order_by(batches.c.seq.desc()).limit(limit)
        return self._read(query if cursor is None else query.where(batches.c.seq < cursor))

    def _read(self, query: sa.Select[Any]) -> list[BatchRecord]:
        sums = sa.select(
            jobs.c.batch_id, jobs.c.state, sa.func.count(), *(sa.func.sum(jobs.c[name]) for name in _TOTALS)
        ).group_by(jobs.c.batch_id, jobs.c.state)
        with self._database.read() as connection:
            found = {
                row.id: BatchRecord(
                    **row._mapping,
                    counts={state.value: 0 for state in State},
                    totals=dict.fromkeys(_TOTALS, 0),
                )
                for row in connection.execute(query)
            }
            for batch_id, state, count, *totals in connection.execute(sums.where(jobs.c.batch_id.in_(found))):
                found[batch_id].counts[state] = count
                for name, total in zip(_TOTALS, totals, strict=True):
                    found[batch_id].totals[name] += total
        return list(found.values())
