"""A leased chunk: running its items, keeping their outcomes, and ending its job."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from leanref.broker import Announcer
from leanref.errors import Cancelled, Fault, InputError, LeanrefError
from leanref.files.keys import PrivateKey
from leanref.jobs.gathering import gather
from leanref.jobs.kind import Context, Item, Outcome
from leanref.jobs.kinds import kind_named
from leanref.jobs.runner import Cache, run_item
from leanref.jobs.stored import assemble_job, load_request, published_key
from leanref.lean.checker import Checker
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.cache import OwnVerdicts
from leanref.store.ceilings import StorageFull
from leanref.store.database import StoreError
from leanref.store.objects import Staged
from leanref.store.outcomes import NewOutcomes
from leanref.store.queue import Lease, LeaseLost
from leanref.store.records import JobRecord
from leanref.store.tokens import LOCAL, Scope

log = logging.getLogger(__name__)

# Making the result of a job past either size takes much memory, so a worker makes one at a time.
_LARGE_ITEMS = 250
_LARGE_BYTES = 4 * MIB
_ONE_LARGE_RESULT = threading.Lock()


@dataclass(frozen=True)
class Tools:
    """The things that all of a worker's chunks share."""

    settings: Settings
    store: Store
    checker: Checker
    announcer: Announcer


def backoff(faults: int) -> float:
    return float(min(0.25 * 2**faults, 30))


@dataclass(frozen=True, eq=False)
class RunningItem:
    """An item that has been started."""

    chunk: "Chunk"
    position: int
    item: Item
    cancel: threading.Event
    started: float

    @property
    def job(self) -> JobRecord:
        return self.chunk.job


class Chunk:
    def __init__(self, lease: Lease, tools: Tools) -> None:
        self.lease = lease
        self.job = job = lease.job
        self.claimed = time.monotonic()
        # `pending` and `running` belong to the lane's `Runners`, which changes them under its lock.
        self.pending = deque((at, Item(name, data)) for at, name, data in lease.items)
        self.running = 0
        self._cancels: list[threading.Event] = []
        self._stopped = threading.Event()
        self._tools = tools
        self._queue = tools.store.queue
        self._objects = Staged(tools.store.objects)
        # A job with only the scope `submit` gets its token's own part of the cache. Tokens for trusted Lean
        # can read each other's jobs anyway, as can the users of a service with no tokens.
        self._is_private = job.scope == Scope.SUBMIT and job.owner != LOCAL
        self._cache: Cache = (
            OwnVerdicts(tools.store.cache, job.owner) if self._is_private else tools.store.cache
        )
        self._last_try = lease.faults + 1 >= tools.settings.max_attempts
        self._finished: dict[int, Outcome] = {}
        self._saved: set[int] = set()
        self._saving = threading.Lock()
        self._error: Exception | None = None
        self._retry: str | None = None

    @property
    def begun(self) -> bool:
        return bool(self._cancels)

    @property
    def broken(self) -> bool:
        """Whether the chunk has been stopped or has met an error, so that its other items should
        not start.
        """
        return self._error is not None or self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()
        for cancel in list(self._cancels):
            cancel.set()

    def start_next(self) -> RunningItem:
        self._cancels.append(cancel := threading.Event())
        if self._stopped.is_set():
            cancel.set()
        self.running += 1
        return RunningItem(self, *self.pending.popleft(), cancel, time.monotonic())

    def end(self, run: RunningItem) -> None:
        self.running -= 1
        if run.cancel.is_set() and run.position not in self._finished and not self.broken:
            self.pending.append((run.position, run.item))  # It made way for another job.

    def run(self, run: RunningItem) -> None:
        job = self.job
        context = Context(
            self._objects, self._tools.checker, run.cancel, job.max_seconds, not self._is_private
        )
        try:
            outcome = run_item(kind_named(job.kind), run.item, context, self._cache, not job.no_cache)
        except Cancelled:
            return
        except Exception as error:
            self._error = self._error or error
            return
        if run.cancel.is_set():
            return  # Whatever stopping did to the check is no verdict.
        if outcome.retry and not self._last_try:
            self._retry = f"{run.item.id}: {outcome.reason}"
        else:
            self._finished[run.position] = outcome

    def _unsaved(self) -> NewOutcomes:
        return {at: vars(outcome) for at, outcome in dict(self._finished).items() if at not in self._saved}

    def _save(self, write: Callable[[Lease, Any, Any], Any]) -> Any:
        # Outcomes are read first, so that the objects which they name are never left behind.
        new = self._unsaved()
        objects = self._objects.unsaved()
        answer = write(self.lease, new, objects)
        self._saved.update(new)
        self._objects.saved(objects)
        return answer

    def save_progress(self) -> None:
        """Keeps the items finished so far, unless the chunk is being ended anyway."""
        if len(self._finished) > len(self._saved) and self._saving.acquire(blocking=False):
            try:
                self._save(self._queue.record)
                self._tools.announcer.changed(self.job.id, self.job.batch_id)
            except LeaseLost:
                self.stop()
            except StorageFull as error:
                self._error = error
                self.stop()
            finally:
                self._saving.release()

    def settle(self) -> None:
        """Saves the outcomes and ends the lease, once no item is running. It waits while the database is
        down.
        """
        with self._saving:
            while True:
                try:
                    self._settle()
                    break
                except LeaseLost:
                    log.info("lease ended", extra={"job": self.job.id})
                    break
                except StoreError as error:
                    log.warning("cannot save yet: %s", error, extra={"job": self.job.id})
                    if self._stopped.wait(1):
                        break
        self._tools.announcer.changed(self.job.id, self.job.batch_id)

    def _settle(self) -> None:
        if self._error is None and len(self._finished) == len(self.lease.items):
            try:
                self._finish()
                return
            except (LeaseLost, StoreError):
                raise
            except Exception as error:
                self._error = error
        try:
            self._save(self._queue.record)
        except StorageFull as error:
            self._error = error
        if isinstance(self._error, InputError):
            self._fail(str(self._error), bad_input=True)
        elif self._error is None and self._retry is None:
            self._queue.release(self.lease)
            self._tools.announcer.queued(self.job.id, self.job.lane)
        elif self._last_try and not isinstance(self._error, StoreError):
            self._fail(f"gave up after {self.lease.faults + 1} attempts: {self._cause()}")
        else:
            log.warning("will try again: %s", self._cause(), extra={"job": self.job.id})
            self._queue.release(self.lease, retry_in=backoff(self.lease.faults))

    def _cause(self) -> str:
        if self._error is None or isinstance(self._error, LeanrefError | OSError):
            return str(self._error or self._retry)
        # The error's message is only logged: it could quote a gold answer, and any reader may see a job's
        # error.
        log.error("unexpected error", exc_info=self._error, extra={"job": self.job.id})
        return f"an internal error ({type(self._error).__name__}), which the worker's log shows"

    def _fail(self, error: str, *, bad_input: bool = False) -> None:
        self._queue.fail(self.lease, error, bad_input=bad_input)
        log.warning("job errored", extra={"job": self.job.id, "cause": "bad input" if bad_input else error})

    def _key(self) -> PrivateKey | None:
        try:
            return published_key(self._tools.settings, self._tools.store)
        except InputError as error:  # The operator's mistake, and not that of the job.
            log.error("cannot sign: %s", error, extra={"job": self.job.id})
            raise Fault("the worker cannot use its signing key; its log says why") from None

    def _finish(self) -> None:
        job, store = self.job, self._tools.store
        # If this chunk is the whole job, one transaction saves its outcomes and the result.
        is_whole = len(self.lease.items) == job.total
        if not is_whole and not self._save(self._queue.close):
            return
        with (
            _ONE_LARGE_RESULT if job.total > _LARGE_ITEMS or job.input_bytes > _LARGE_BYTES else nullcontext()
        ):
            if is_whole:
                outcomes = [self._finished[at] for at in sorted(self._finished)]
            else:
                room = self._tools.settings.result_output_mb * MIB
                outcomes = gather(store.outcomes.all(job), store.outcomes.sizes(job), room)
            if len(outcomes) != job.total:
                raise LeaseLost  # The job was cancelled and pruned just now.
            result = assemble_job(load_request(job, store.objects), outcomes, self._objects, self._key())
            self._queue.complete(self.lease, result, self._unsaved())
        log.info("job completed", extra={"job": job.id, "kind": job.kind, "items": job.total})
