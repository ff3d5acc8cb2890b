"""What one token may use of a service, and how much it does use."""

from dataclasses import dataclass

import sqlalchemy as sa

from leanref.errors import Fault, TooLarge
from leanref.limits import MIB
from leanref.store.records import State
from leanref.store.schema import counters, jobs, tokens

# The bytes that are charged for each job or upload, for its rows and indexes, however small it is.
ROW_BYTES = 512

_OWNER: sa.BindParameter[str] = sa.bindparam("whose")
_UNFINISHED = jobs.c.state.in_([sa.literal_column(f"'{state}'") for state in State if not state.finished])
_USAGE = sa.select(
    sa.func.count().filter(jobs.c.state == State.QUEUED.value),
    sa.func.sum(jobs.c.total),
    sa.func.sum(jobs.c.stored_bytes),
    sa.select(counters.c.value).where(counters.c.name == sa.bindparam("counter")).scalar_subquery(),
    sa.select(tokens.c.ceilings).where(tokens.c.id == _OWNER).scalar_subquery(),
).where(jobs.c.owner == _OWNER, _UNFINISHED)


class QueueFull(Fault):
    """The token has as much unfinished work as it may."""


class StorageFull(TooLarge):
    """The token has stored as much as it may."""


@dataclass(frozen=True)
class Ceilings:
    """The limits on one token. None means no limit."""

    priority: int | None = None
    # The time limit for one item.
    seconds: float | None = None
    # The most items that all of the token's unfinished jobs may have together.
    queued_items: int | None = None
    stored_mb: int | None = None


def bytes_counter(owner: str) -> str:
    """The name of the counter of the bytes that an owner's uploads and ended jobs take."""
    return f"bytes {owner}"


@dataclass(frozen=True)
class TokenUsage:
    queued_jobs: int
    queued_items: int
    stored_bytes: int
    ceilings: Ceilings

    def require_queue_room(self, jobs: int, items: int, max_jobs: int | None) -> None:
        if max_jobs is not None and self.queued_jobs + jobs > max_jobs:
            raise QueueFull(f"the queue is full: it holds {max_jobs:,} jobs of a token; try again later")
        if (most := self.ceilings.queued_items) is None:
            return
        if items > most:
            raise TooLarge(f"{items:,} items are more than the {most:,} that this token may queue")
        if self.queued_items + items > most:
            raise QueueFull(
                f"the queue is full: this token's unfinished jobs have {self.queued_items:,} items, "
                f"and may have {most:,}; try again later"
            )

    def require_storage(self, more: int) -> None:
        if (most := self.ceilings.stored_mb) is not None and more and self.stored_bytes + more > most * MIB:
            raise StorageFull(
                f"this token may store {most:,} MiB, and would have {(self.stored_bytes + more) / MIB:,.1f}; "
                "its operator can prune old jobs, or run `leanref token limit` or `leanref token drop`"
            )


def usage_of(connection: sa.Connection, owner: str) -> TokenUsage:
    row = connection.execute(_USAGE, {"whose": owner, "counter": bytes_counter(owner)}).one()
    queued, items, unfinished_bytes, other_bytes, ceilings = row
    stored = int(unfinished_bytes or 0) + int(other_bytes or 0)
    return TokenUsage(queued, int(items or 0), stored, Ceilings(**ceilings or {}))
