"""Threads that run the items of whatever chunks the worker holds, in the order that `shares` gives.

A thread that finds no item claims the next chunk while the others are still busy, so no core idles
between chunks. Chunks of other jobs are claimed too, so that they get their turns item by item.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable

from leanref.store.database import StoreError
from leanref.store.order import Waiting
from leanref_workers.chunk import Chunk, RunningItem
from leanref_workers.shares import Turns, to_stop

log = logging.getLogger(__name__)

# A chunk that has lost this many workers runs alone, so that other chunks are not blamed for a crash.
_SUSPECT_LOSSES = 2
# A worker with items waiting leaves other jobs to idle workers for this long.
_FIRST_PICK_SECONDS = 0.1
# An item that has run for longer than this may be stopped, if fair sharing gives its slot to another job.
_LONG_SECONDS = 1.0
# At most this many of one owner's jobs take turns at once. When there are that many, a chunk that has had its
# turn is given back to the queue, so that the owner's next job gets one.
_JOBS_AT_ONCE = 4
_TURN_SECONDS = 2.0


def _is_suspect(chunk: Chunk) -> bool:
    return chunk.lease.losses >= _SUSPECT_LOSSES


class Runners:
    """The threads of one lane, with the chunks that they hold."""

    def __init__(self, name: str, slots: int, claim: Callable[[Waiting | None], Chunk | None]) -> None:
        """`claim` leases one more chunk from the queue, if one would get a turn beside the items waiting
        here.
        """
        self._claim = claim
        self._slots = slots
        self._changed = threading.Condition()
        self._held: list[Chunk] = []
        self._settling: set[Chunk] = set()
        # Oldest first.
        self._running: list[RunningItem] = []
        self._turns = Turns()
        self._idle = 0
        # What was waiting here when a claim last found nothing, so that it is not repeated. `offer` clears
        # it.
        self._empty_claims: list[Waiting | None] = []
        self._draining = False
        # One more than the slots, so that a slot never waits for this process's own work.
        self._threads = [
            threading.Thread(target=self._work, name=f"{name}-{number}", daemon=True)
            for number in range(slots + 1)
        ]
        for thread in self._threads:
            thread.start()

    def chunks(self) -> list[Chunk]:
        # Not under the lock, which a claim may hold while the database is slow; heartbeats must go on.
        return list(self._held)

    def offer(self) -> None:
        """Says that there may be new work. It is claimed now if a thread is idle, or else between
        two items.
        """
        with self._changed:
            self._empty_claims = []
            if self._idle:
                self._claim_if_useful()
                self._changed.notify_all()

    def make_way(self) -> None:
        """Stops long items whose slots are due to other jobs. They run again later, and it counts as no
        fault.
        """
        with self._changed:
            if (
                len(self._running) < self._slots
                or time.monotonic() - self._running[-1].started < _LONG_SECONDS
            ):
                return
            self._claim_if_useful()
            running = [run for run in self._running if not run.cancel.is_set()]
            served = {run.job.seq for run in running}
            waiter = self._first([chunk for chunk in self._startable() if chunk.job.seq not in served])
            for index in to_stop([run.job for run in running], waiter.job if waiter else None, self._slots):
                log.info("an item made way for another job", extra={"job": running[index].job.id})
                running[index].cancel.set()

    def drain(self) -> None:
        """Starts no more items. Each thread ends once the chunks have been given back."""
        with self._changed:
            self._draining = True
            self._changed.notify_all()

    def join(self, seconds: float) -> bool:
        for thread in self._threads:
            thread.join(seconds)
            if thread.is_alive():
                return False
        return True

    def _startable(self) -> list[Chunk]:
        alone = len(self._held) == 1
        return [chunk for chunk in self._held if chunk.pending and (alone or not _is_suspect(chunk))]

    def _first(self, chunks: list[Chunk]) -> Chunk | None:
        if len(chunks) < 2:
            return next(iter(chunks), None)
        now = time.monotonic()
        return min(chunks, key=lambda chunk: self._turns.place(chunk.job, self._running, now))

    def _waiting(self, pending: list[Chunk]) -> Waiting | None:
        if not pending:
            return None
        priority = max(chunk.job.priority for chunk in pending)
        foremost = [chunk for chunk in pending if chunk.job.priority == priority]
        counts = Counter(chunk.job.owner for chunk in foremost)
        full = {c.job.owner for c in foremost if not c.begun or counts[c.job.owner] >= _JOBS_AT_ONCE}
        return Waiting(priority, {chunk.job.seq for chunk in foremost}, full)

    def _claim_if_useful(self) -> None:
        pending = [chunk for chunk in self._held if chunk.pending]
        if self._draining or any(map(_is_suspect, self._held)):
            return
        if pending and time.monotonic() - min(chunk.claimed for chunk in pending) < _FIRST_PICK_SECONDS:
            return
        if (waiting := self._waiting(pending)) in self._empty_claims or None in self._empty_claims:
            return
        try:
            chunk = self._claim(waiting)
        except StoreError:
            chunk = None  # The heartbeat reports it, and the next tick offers again.
        if chunk:
            self._held = [*self._held, chunk]
            self._changed.notify_all()
        else:
            self._empty_claims = [waiting]

    def _give_back(self) -> None:
        """Empties the chunks that should start nothing more here, which returns them to the queue."""
        for chunk in self._held:
            if self._draining or chunk.broken:
                chunk.pending.clear()
        if len(pending := [chunk for chunk in self._held if chunk.pending]) < 2:
            return
        now, top = time.monotonic(), max(chunk.job.priority for chunk in pending)
        counts = Counter(chunk.job.owner for chunk in pending)
        for chunk in pending:
            is_crowded = chunk.begun and counts[chunk.job.owner] >= _JOBS_AT_ONCE
            is_due = not chunk.running and now - chunk.claimed > _TURN_SECONDS
            if is_due and (is_crowded or chunk.job.priority < top):
                counts[chunk.job.owner] -= 1
                chunk.pending.clear()

    def _has_room(self) -> bool:
        """Whether to start another item, which may be the spare thread's and so wait for the next free slot.

        If long items fill the slots and several jobs are held, none starts early: who is due may change
        meanwhile.
        """
        running = self._running
        if len(running) < self._slots or time.monotonic() - running[0].started < _LONG_SECONDS:
            return True
        return len({chunk.job.seq for chunk in self._held}) == 1

    def _next(self) -> RunningItem | Chunk | None:
        """An item to run, or a chunk to settle, or None when it is time to stop."""
        with self._changed:
            while True:
                self._give_back()
                if ended := self._chunk_to_settle():
                    return ended
                self._claim_if_useful()
                if self._has_room() and (chunk := self._first(self._startable())):
                    self._running.append(run := chunk.start_next())
                    self._turns.note(run.job, run.started)
                    return run
                if ended := self._chunk_to_settle():
                    return ended
                if self._draining:
                    return None
                self._idle += 1
                self._changed.wait()
                self._idle -= 1

    def _chunk_to_settle(self) -> Chunk | None:
        for chunk in self._held:
            if not (chunk.pending or chunk.running or chunk in self._settling):
                self._settling.add(chunk)
                return chunk
        return None

    def _work(self) -> None:
        while self._step():
            pass

    def _step(self) -> bool:
        if (work := self._next()) is None:
            return False
        try:
            work.chunk.run(work) if isinstance(work, RunningItem) else work.settle()
        except Exception:  # Its lease is no longer renewed, so it will be tried again.
            log.exception("unexpected error", extra={"job": work.job.id})
        with self._changed:
            if isinstance(work, RunningItem):
                self._running.remove(work)
                work.chunk.end(work)
            else:
                self._held = [chunk for chunk in self._held if chunk is not work]
                self._settling.remove(work)
                self._turns.keep_only(chunk.job for chunk in self._held)
            self._changed.notify_all()
        return True
