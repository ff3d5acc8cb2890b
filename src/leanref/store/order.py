"""The order of the queue: by priority, then tokens in turn, then each token's jobs in turn.

A token's jobs take turns by rounds. Each chunk of a job is one round after the one before, and lower rounds
run first. A new job starts just after the round that its owner's other jobs have reached.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from leanref.store.schema import chunks


def _hidden_from_planner(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Hides conditions from the planner, which would use another index for them, or sort the whole queue."""
    return sa.case((sa.and_(*conditions), sa.true()), else_=sa.false())


IS_FREE = _hidden_from_planner(chunks.c.lease.is_(None))
_IN_LANE = chunks.c.lane == sa.bindparam("in_lane")
_ORDER = (chunks.c.rank, chunks.c.round, chunks.c.job, chunks.c.start)
_ROUND = (
    sa.select(chunks.c.round)
    .where(_IN_LANE, chunks.c.owner == sa.bindparam("whose"), chunks.c.rank == sa.bindparam("at"), IS_FREE)
    .order_by(chunks.c.round)
    .limit(1)
)


@dataclass(frozen=True)
class Waiting:
    """The items that a worker already has waiting. Only a chunk that would get a turn is worth adding."""

    # The highest priority among those items.
    priority: int
    # At that priority: the `seq` of each job that it has waiting, and the owners that it wants no more from.
    jobs: Collection[int] = ()
    full_owners: Collection[str] = ()


class Head(NamedTuple):
    """The first free chunk of one owner."""

    owner: str
    rank: int
    job: int
    start: int


def first_round(connection: sa.Connection, lane: str, owner: str, priority: int) -> int:
    """The round in which a new job starts: the next one, or a stream of new jobs would starve older ones."""
    current = connection.scalar(_ROUND, {"in_lane": lane, "whose": owner, "at": -priority})
    return 0 if current is None else int(current) + 1


@cache
def _heads(by_toolchain: bool) -> sa.Select[Any]:
    # Each step finds the next owner in the index, so the cost does not grow with the queue's length.
    first = sa.select(sa.func.min(chunks.c.owner).label("name")).where(_IN_LANE)
    owners = first.cte("owners", recursive=True)
    following = first.where(chunks.c.owner > owners.c.name).correlate(owners).scalar_subquery()
    owners = owners.union_all(sa.select(following).where(owners.c.name.is_not(None)))
    is_full = owners.c.name.in_(sa.bindparam("full", expanding=True))
    usable = [
        chunks.c.job.not_in(sa.bindparam("known", expanding=True)),
        IS_FREE,
        chunks.c.not_before <= sa.bindparam("now"),
        sa.func.coalesce(chunks.c.environment, "").in_(sa.bindparam("held", expanding=True)),
    ]
    if by_toolchain:
        usable.append(sa.func.coalesce(chunks.c.toolchain, "").in_(sa.bindparam("installed", expanding=True)))
    wanted = sa.and_(
        _IN_LANE,
        chunks.c.owner == owners.c.name,
        chunks.c.rank <= sa.bindparam("last_rank", type_=sa.Integer) - sa.case((is_full, 1), else_=0),
        _hidden_from_planner(*usable),
    )
    head = (
        sa.select(chunks.c[name]).where(wanted).order_by(*_ORDER).limit(1).correlate(owners).scalar_subquery()
        for name in Head._fields[1:]
    )
    return sa.select(owners.c.name, *head).where(owners.c.name.is_not(None))


def heads(
    connection: sa.Connection,
    lane: str,
    now: float,
    environments: Collection[str],
    toolchains: Collection[str] | None,
    waiting: Waiting | None,
) -> list[Head]:
    """For each owner, the first chunk that a worker with these environments and toolchains can run."""
    wanted = {
        "in_lane": lane,
        "now": now,
        "held": ["", *environments],
        "installed": ["", *(toolchains or ())],
        "last_rank": -waiting.priority if waiting else 2**30,
        "known": [0, *(waiting.jobs if waiting else ())],
        "full": ["", *(waiting.full_owners if waiting else ())],
    }
    rows = connection.execute(_heads(toolchains is not None), wanted)
    return [head for head in map(Head._make, rows) if head.job is not None]
