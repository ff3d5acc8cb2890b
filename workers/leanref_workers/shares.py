"""Whose item gets a slot: by priority, then the token that has the fewest, then its job that has."""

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
        """Owners are few, and stay: one who sends many small jobs must not be new each time."""
        live = {job.seq for job in jobs}
        self._last = {key: at for key, at in self._last.items() if isinstance(key, str) or key in live}

    def place(self, job: JobRecord, running: Sequence[Running], now: float) -> tuple[float, ...]:
        """The job with the lowest goes next. At equal counts, long items make way for short ones."""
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
    """Which running items, given oldest first by their jobs, hold a slot that is another's by right.

    An owner's oldest item is never stopped for an equal, so every long item ends at last.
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
