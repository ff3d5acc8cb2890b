"""Shares a worker's slots fairly among jobs.

The highest priority goes first, then the token with the fewest running items, then that token's job with the
fewest.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from leanref.store.records import JobRecord


class Running(Protocol):
    @property
    def job(self) -> JobRecord: ...

    @property
    def started(self) -> float: ...


class Turns:
    """When each owner and each job last had an item started."""

    def __init__(self) -> None:
        self._last: dict[str | int, float] = {}

    def note(self, job: JobRecord, now: float) -> None:
        self._last[job.owner] = self._last[job.seq] = now

    def keep_only(self, jobs: Iterable[JobRecord]) -> None:
        """Forgets all other jobs. Owners are never forgotten, or one with many small jobs would always go
        first.
        """
        live = {job.seq for job in jobs}
        self._last = {key: at for key, at in self._last.items() if isinstance(key, str) or key in live}

    def place(self, job: JobRecord, running: Sequence[Running], now: float) -> tuple[float, ...]:
        """A sort key: the job with the lowest goes next. At equal counts, the one with younger items wins."""
        of_owner = [now - run.started for run in running if run.job.owner == job.owner]
        of_job = [now - run.started for run in running if run.job.seq == job.seq]
        return (
            -job.priority,
            *(len(of_owner), sum(of_owner), self._last.get(job.owner, 0)),
            *(len(of_job), sum(of_job), self._last.get(job.seq, 0)),
        )


class _Claimant(NamedTuple):
    rank: int
    # How many of its owner's items, and of its job's, come before it.
    in_owner: int
    in_job: int
    # Its place among the running items, oldest first.
    age: int


def to_stop(running: Sequence[JobRecord], waiter: JobRecord | None, slots: int) -> list[int]:
    """The indexes of the running items whose slots are due to another job.

    `running` has the job of each item, oldest first, and `waiter` is the job that is next in line. An owner's
    oldest item is never stopped for a job of equal priority, so every long item ends at last.
    """
    jobs = [*running, *([waiter] if waiter else [])]
    counts = Counter[str | int]()

    def count(key: str | int) -> int:
        counts[key] += 1
        return counts[key] - 1

    in_jobs = sorted((count(job.seq), age) for age, job in enumerate(jobs))
    line = sorted(_Claimant(-jobs[age].priority, count(jobs[age].owner), nth, age) for nth, age in in_jobs)

    def outranks(one: _Claimant, other: _Claimant) -> bool:
        if one.rank != other.rank:
            return one.rank < other.rank
        if jobs[one.age].owner != jobs[other.age].owner:
            return one.in_owner < other.in_owner
        return jobs[one.age].seq != jobs[other.age].seq and one.in_job < other.in_job

    surplus = (one for one in line[slots:] if one.age < len(running))
    return [one.age for one in surplus if any(outranks(other, one) for other in line)]
