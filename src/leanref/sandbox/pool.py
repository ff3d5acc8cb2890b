"""Warm sandboxes: an item goes to one that already holds its header."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from leanref.errors import Cancelled, Fault
from leanref.limits import MIB
from leanref.sandbox.base import Backend, SandboxSpec
from leanref.sandbox.driver import DriverCall, Ended, ImportFailed, Imports, Sandbox, Stay, WarmUp

# A header that has served this many items is likely to serve more, so is worth keeping.
_POPULAR = 4
_SANDBOXES_PER_SLOT = 4
# A second sandbox for a header costs another import, which this many calls are likely to repay.
_WORTH_A_SECOND = 24


def _half_of_memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB // 2


class Pool:
    def __init__(self, backend: Backend, slots: int, memory_mb: int | None = None) -> None:
        self.backend = backend
        self._slots = slots
        # The queue of items, whose first `slots` run. A semaphore would let a newcomer pass one that waits.
        self._line: list[Slot] = []
        self._line_moved = threading.Condition()
        self._memory_mb = memory_mb or _half_of_memory_mb()
        self._lock = threading.Lock()
        # Least recently used first.
        self._idle: list[Sandbox] = []
        self._busy: set[Sandbox] = set()
        # How often each of the latest headers has been asked for.
        self._demand: dict[str, int] = {}
        self._closed = False

    @contextmanager
    def slot(self, spec: SandboxSpec, cancel: threading.Event) -> Iterator["Slot"]:
        """One of the slots, for the length of one item."""
        slot = Slot(self, spec, cancel)
        try:
            with self._line_moved:
                self._line.append(slot)
                while not self._line_moved.wait_for(lambda: slot in self._line[: self._slots], 0.1):
                    slot.check_cancel()
            yield slot
        finally:
            try:
                slot.release()
            finally:
                with self._line_moved:
                    self._line.remove(slot)
                    self._line_moved.notify_all()

    def _choose(self, spec: SandboxSpec, imports: Imports, unused: bool) -> Sandbox | None:
        fitting = [box for box in self._idle if box.spec == spec and not (unused and box.has_run)]
        if same := [box for box in fitting if box.imports == imports]:
            return same[-1]
        # Changing a sandbox's header is cheaper than starting another, unless that header will be missed.
        spare = [box for box in fitting if not box.imports or self._demand.get(box.imports.key, 0) < _POPULAR]
        return next(iter(spare or (fitting if self._is_full(room_for=1) else [])), None)

    def _is_full(self, room_for: int = 0) -> bool:
        sizes = [box.resident_mb for box in (*self._idle, *self._busy)]
        sizes += [max(sizes, default=0)] * room_for
        return len(sizes) > _SANDBOXES_PER_SLOT * self._slots or sum(sizes) > self._memory_mb

    def second(self, spec: SandboxSpec, imports: Imports) -> Imports | None:
        """The same imports under another key, so that they get sandboxes of their own. None unless they are
        much in demand and there is room."""
        other = replace(imports, key=f"{imports.key} apart")
        with self._lock:
            if any(box.spec == spec and box.imports == other for box in self._idle):
                return other
            return (
                other
                if self._demand.get(imports.key, 0) >= _WORTH_A_SECOND and not self._is_full(room_for=1)
                else None
            )

    def take(
        self, spec: SandboxSpec, imports: Imports, cancel: threading.Event, *, unused: bool = False
    ) -> Sandbox:
        with self._lock:
            if self._closed:
                raise Cancelled
            self._demand[imports.key] = self._demand.pop(imports.key, 0) + 1
            if len(self._demand) > 1000:
                del self._demand[next(iter(self._demand))]
            if sandbox := self._choose(spec, imports, unused):
                self._idle.remove(sandbox)
                self._busy.add(sandbox)
                return sandbox
        sandbox = Sandbox(self.backend, spec, cancel)
        with self._lock:
            self._busy.add(sandbox)
        return sandbox

    def give_back(self, sandbox: Sandbox) -> None:
        with self._lock:
            self._busy.remove(sandbox)
            ending = [sandbox]
            if sandbox.clean and not self._closed:
                self._idle.append(ending.pop())
            while self._is_full() and len(self._idle) > 1:
                ending.append(self._idle.pop(0))
        for box in ending:
            box.end()

    def drop_idle(self, unwanted: Callable[[SandboxSpec], bool] = lambda spec: True) -> None:
        with self._lock:
            ending = [box for box in self._idle if unwanted(box.spec)]
            self._idle = [box for box in self._idle if box not in ending]
        threads = [threading.Thread(target=box.end) for box in ending]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    def close(self) -> None:
        self._closed = True
        self.drop_idle()


class Slot:
    """Runs one item's processes, one after another, keeping a sandbox while they share a header."""

    def __init__(self, pool: Pool, spec: SandboxSpec, cancel: threading.Event) -> None:
        self._pool, self._spec, self.cancel = pool, spec, cancel
        self._sandbox: Sandbox | None = None
        self.confined = True

    def check_cancel(self) -> None:
        if self.cancel.is_set():
            raise Cancelled

    def discard(self) -> None:
        """Ends the slot's sandbox rather than keeping it warm."""
        if self._sandbox:
            self._sandbox.clean = False
            self.release()

    def release(self) -> None:
        if self._sandbox:
            sandbox, self._sandbox = self._sandbox, None
            sandbox.uses += 1
            if sandbox.clean and sandbox.staying is self:  # Nothing of one item's may be left for the next.
                try:
                    sandbox.dismiss()
                except Fault:
                    sandbox.clean = False
            self._pool.give_back(sandbox)

    def run(self, imports: Imports, work: DriverCall, warm_ups: Sequence[WarmUp]) -> Ended:
        if work.stay.apart and (second := self._pool.second(self._spec, imports)):
            imports = second
        elif work.stay.apart:
            work = replace(work, stay=Stay())
        if self._sandbox and (self._sandbox.imports != imports or not self._sandbox.clean):
            self.release()
        sandbox = self._sandbox = self._sandbox or self._pool.take(self._spec, imports, self.cancel)
        self.confined = sandbox.confines
        # Where the kernel cannot confine a process, untrusted code gets a sandbox to itself.
        alone = work.untrusted and not sandbox.confines
        if alone and sandbox.has_run:
            self.release()
            sandbox = self._sandbox = self._pool.take(self._spec, imports, self.cancel, unused=True)
        try:
            if sandbox.imports != imports:
                sandbox.load(imports, self.cancel)
            for warm_up in warm_ups:
                if sandbox.uses >= warm_up.due and warm_up not in sandbox.warmed:
                    sandbox.warm(warm_up, self.cancel)
            ended = sandbox.run(work, self.cancel)
        except ImportFailed:
            raise
        except BaseException:
            sandbox.clean = False
            raise
        if alone:
            self.discard()
        return ended
