"""A worker's life: setting up, heartbeats, recovery of lost work, and draining."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from leanref.broker import Announcer
from leanref.errors import LeanrefError
from leanref.jobs.stored import published_key
from leanref.lean.checker import Checker
from leanref.lean.project.installs import tag_of
from leanref.resources import PINNED_TOOLCHAIN
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.database import StoreError
from leanref.store.order import Waiting
from leanref.store.records import Lane
from leanref_workers.chunk import Chunk, Tools
from leanref_workers.consumer import Consumer
from leanref_workers.holdings import Holdings
from leanref_workers.lane import Runners

log = logging.getLogger(__name__)

_PLAIN_SLOTS = 2
# How often progress is saved, cancellation is noticed, and the queue is read in case Redis lost a message.
_TICK_SECONDS = 0.5
_SANDBOX_SECONDS = 10


class QueueWorker:
    def __init__(self, settings: Settings, *, alone: bool = False) -> None:
        """A worker with no sandbox leaves Lean jobs to other workers.

        If it is `alone` there are no others, so it takes them anyway, and each job then says what failed.
        """
        self.id = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._settings = settings
        self._alone = alone
        self._store = Store(settings, patience=60)
        published_key(settings, self._store)  # A key that cannot be used stops the worker here.
        self._checker = Checker(settings)
        self._tools = Tools(settings, self._store, self._checker, Announcer(settings))
        self.consumer = Consumer(settings, self._tools.announcer, self.offer)
        self._reporting = threading.Lock()
        self._reported_queue_problem: str | None = None
        self._sandbox: str | None = None
        self._problem: str | None = None
        self._holdings = Holdings.find(settings)
        self._draining = False
        self._stopped = threading.Event()
        slots = {Lane.LEAN: self._checker.slots, Lane.PLAIN: _PLAIN_SLOTS}
        self._lanes = {lane: Runners(lane, slots[lane], partial(self._claim, lane)) for lane in Lane}
        self._timers: list[threading.Thread] = []

    def start(self) -> None:
        with suppress(StoreError):
            # Report the environments before the first heartbeat, so that a service that is ready knows their
            # names.
            self._refresh_holdings()
        threading.Thread(target=self._prepare, name="sandbox", daemon=True).start()
        beat = self._settings.lease_seconds / 6
        # Each in a thread of its own, so that waiting for a locked job never delays a heartbeat.
        for duty, seconds in ((self._beat, beat), (self._recover, beat), (self._tick, _TICK_SECONDS)):
            self._timers.append(threading.Thread(target=self._repeat, args=(duty, seconds), daemon=True))
            self._timers[-1].start()
        log.info("worker started", extra={"worker": self.id, "slots": self._checker.slots})

    def offer(self, lane: str) -> None:
        self._lanes[Lane(lane)].offer()

    def stop(self) -> None:
        """Lets running items finish for a while, and gives everything else back to the queue."""
        log.info("draining", extra={"worker": self.id})
        self._draining = True
        deadline = time.monotonic() + self._settings.drain_seconds
        for runners in self._lanes.values():
            runners.drain()
        while time.monotonic() < deadline and not all(lane.join(0.1) for lane in self._lanes.values()):
            pass
        for chunk in self._chunks():
            chunk.stop()
        for runners in self._lanes.values():
            runners.join(5)
        self._stopped.set()
        for timer in self._timers:
            timer.join(5)
        self._checker.close()
        with suppress(StoreError):
            self._store.workers.leave(self.id)
        self._tools.announcer.close()
        self._store.close()
        log.info("worker stopped", extra={"worker": self.id})

    def _chunks(self) -> list[Chunk]:
        return [chunk for runners in self._lanes.values() for chunk in runners.chunks()]

    def _claim(self, lane: Lane, waiting: Waiting | None) -> Chunk | None:
        if lane is Lane.LEAN and self._sandbox is None and not self._alone:
            return None
        lease = self._store.queue.claim(
            self.id,
            lane,
            self._holdings.environments,
            self._settings.lease_seconds,
            waiting,
            self._toolchains(),
        )
        if lease is None:
            return None
        log.debug("chunk claimed", extra={"job": lease.job.id, "items": len(lease.items)})
        return Chunk(lease, self._tools)

    def _toolchains(self) -> list[str] | None:
        return None if self._alone else self._holdings.toolchains

    def _prepare_any_lean(self) -> dict[str, Any]:
        """The pinned Lean is tried first, since texts that name none need it. Any other will also do."""
        try:
            return self._checker.prepare()
        except LeanrefError:
            for tag in self._holdings.toolchains:
                if tag != tag_of(PINNED_TOOLCHAIN):
                    with suppress(LeanrefError):
                        return self._checker.prepare(tag)
            raise

    def _prepare(self) -> None:
        while self._sandbox is None and not self._draining:
            try:
                sandbox = self._prepare_any_lean()["backend"]
                self._refresh_holdings()
                self._checker.machine.remove_orphans()
                self._sandbox, self._problem = sandbox, None
            except (LeanrefError, OSError) as error:
                if str(error) != self._problem and not self._draining:
                    log.error("no sandbox: %s", error, extra={"worker": self.id})
                self._problem = str(error)
                self._stopped.wait(_SANDBOX_SECONDS)
        if not self._draining:
            log.info("sandbox ready", extra={"worker": self.id, "sandbox": self._sandbox})
            self.offer(Lane.LEAN)
            with suppress(StoreError):
                self._report()

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        complaint = None
        while True:
            try:
                duty()
                complaint = None
            # No error may end this thread: with no heartbeat, the worker would look dead for ever.
            except Exception as error:
                if str(error) != complaint:
                    log.warning("%s", error, exc_info=not isinstance(error, StoreError))
                complaint = str(error)
            if self._stopped.wait(seconds):
                return

    def _report(self) -> None:
        with self._reporting:  # Without the lock, two threads could both insert the worker's first row.
            self._reported_queue_problem = self.consumer.problem
            self._store.workers.beat(
                self.id,
                self._settings.lease_seconds,
                slots=self._checker.slots,
                sandbox=self._sandbox,
                problem=self._problem,
                environments=self._holdings.environments,
                toolchains=self._toolchains(),
                names=self._holdings.names,
                draining=self._draining,
                queue_problem=self._reported_queue_problem,
            )

    def _beat(self) -> None:
        if chunks := self._chunks():
            self._store.queue.renew([chunk.lease.token for chunk in chunks], self._settings.lease_seconds)
        self._refresh_holdings()
        self._report()

    def _refresh_holdings(self) -> None:
        before, now = self._holdings, Holdings.find(self._settings)
        if before.names or now.names:
            self._store.environments.report(now.names.values(), before.names.keys() - now.names.keys())
        self._holdings = now

    def _recover(self) -> None:
        self._checker.machine.release_removed_environments()
        for job_id in self._store.queue.recover(self._settings.max_attempts):
            log.warning("recovered work from a lost worker", extra={"job": job_id})
            self._tools.announcer.changed(job_id)

    def _tick(self) -> None:
        if chunks := self._chunks():
            standing = self._store.queue.held([chunk.lease.token for chunk in chunks])
            for chunk in chunks:
                chunk.save_progress() if chunk.lease.token in standing else chunk.stop()
        self._store.cache.flush()
        self.consumer.probe_if_quiet()
        if self.consumer.problem != self._reported_queue_problem:
            self._report()
        for lane in Lane:
            self.offer(lane)
        self._lanes[Lane.LEAN].make_way()
