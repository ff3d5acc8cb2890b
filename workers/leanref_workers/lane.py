"""Threads that run the items of whatever chunks the worker holds, most urgent first.

A thread that finds no item claims the next chunk while the others are still busy, so no core idles
between chunks.
"""

import logging
import math
import threading
from collections.abc import Callable

from leanref.store.database import StoreError
from leanref_workers.chunk import Chunk, Entry

log = logging.getLogger(__name__)

# A chunk that has lost this many workers runs alone, so that its neighbours do not share its blame.
_SUSPECT_LOSSES = 2


def _is_suspect(chunk: Chunk) -> bool:
    return chunk.lease.losses >= _SUSPECT_LOSSES


class Runners:
    def __init__(self, name: str, threads: int, claim: Callable[[int | None], Chunk | None]) -> None:
        """`claim(above)` leases a chunk of a priority higher than `above`, or of any."""
        self._claim = claim
        self._changed = threading.Condition()
        self._held: list[Chunk] = []
        self._settling: set[Chunk] = set()
        self._idle = 0
        # As far as is known, the queue holds nothing of a priority higher than this.
        self._ceiling = -math.inf
        self._draining = False
        self._threads = [
            threading.Thread(target=self._work, name=f"{name}-{number}", daemon=True)
            for number in range(threads)
        ]
        for thread in self._threads:
            thread.start()

    def chunks(self) -> list[Chunk]:
        # Not under the lock, which a claim may hold while the database is slow; heartbeats must go on.
        return list(self._held)

    def offer(self) -> None:
        """There may be new work: claims it now if a thread is free, or else between two items."""
        with self._changed:
            self._ceiling = math.inf
            if self._idle:
                self._look()
                self._changed.notify_all()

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

    def _look(self) -> None:
        best = max((chunk.job.priority for chunk in self._held if chunk.pending), default=None)
        floor = -math.inf if best is None else best
        if self._ceiling <= floor or self._draining or any(map(_is_suspect, self._held)):
            return
        try:
            chunk = self._claim(best)
        except StoreError:
            chunk = None  # The heartbeat reports it, and the next tick offers again.
        if chunk:
            self._ceiling = chunk.job.priority
            self._held = sorted([*self._held, chunk], key=lambda held: -held.job.priority)
            self._changed.notify_all()
        else:
            self._ceiling = floor

    def _next(self) -> tuple[Chunk, Entry | None] | None:
        """An item to run, or a chunk to settle, or None when it is time to stop."""
        with self._changed:
            while True:
                for chunk in self._held:
                    if self._draining or chunk.broken:
                        chunk.pending.clear()
                if ended := self._ended():
                    return ended, None
                self._look()
                for chunk in self._held:
                    if chunk.pending and not (_is_suspect(chunk) and len(self._held) > 1):
                        chunk.running += 1
                        return chunk, chunk.pending.popleft()
                if ended := self._ended():
                    return ended, None
                if self._draining:
                    return None
                self._idle += 1
                self._changed.wait()
                self._idle -= 1

    def _ended(self) -> Chunk | None:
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
        chunk, entry = work
        try:
            chunk.run(*entry) if entry else chunk.settle()
        except Exception:  # Its lease is no longer renewed, so it will be tried again.
            log.exception("unexpected error", extra={"job": chunk.job.id})
        with self._changed:
            if entry:
                chunk.running -= 1
            else:
                self._held.remove(chunk)
                self._settling.remove(chunk)
                self._changed.notify_all()
        return True
