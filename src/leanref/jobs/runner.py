"""Runs items, with caching and progress, for workers and for the CLI alike."""

import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace
from queue import SimpleQueue
from typing import Any, Protocol

from leanref.common import some_of
from leanref.errors import Cancelled
from leanref.files.hashing import json_line, sha256
from leanref.jobs.kind import Context, Item, Kind, Outcome
from leanref.store.cache import VerdictCache

# The parts of a fingerprint that are not named after a file.
_PARTS = (
    *("text", "target", "policy", "limits", "engine", "driver", "leanref"),
    *("toolchain", "dependencies", "kernels"),
)
# A local run tries only twice: someone is waiting, and a fault that comes twice will come again.
_LOCAL_ATTEMPTS = 2
_FLUSH_SECONDS = 2
# How many items are queued for each slot, to keep it busy while the calling thread makes more.
_ITEMS_AHEAD = 64


class Cache(Protocol):
    """Called from several threads. A write may be deferred or lost: that costs only a recheck."""

    def get(self, key: str) -> Mapping[str, Any] | None: ...

    def put(self, key: str, value: Mapping[str, Any]) -> None: ...


def _why_rechecked(before: Mapping[str, str] | None, now: Mapping[str, str], names_files: bool) -> str:
    if before is None:
        return "not checked before"
    changed = sorted(name for name in {*before, *now} if before.get(name) != now.get(name))
    if not changed:
        return "its last verdict was not one that is cached"
    if not names_files:
        changed = sorted({name if name in _PARTS else "the project's files" for name in changed})
    return f"changed: {some_of(changed)}"


def _is_cacheable(outcome: Outcome) -> bool:
    if outcome.verdict == "limit":
        return outcome.reason == "heartbeats"  # Lean counts them alike on every machine.
    return outcome.verdict == "passed" or (outcome.verdict == "failed" and outcome.reason != "crash")


def run_item(kind: Kind[Any], item: Item, context: Context, cache: Cache, use_cache: bool = True) -> Outcome:
    if context.cancel.is_set():
        raise Cancelled
    fingerprint = kind.fingerprint(item, context)
    if fingerprint is None:
        return kind.run(item, context)
    key = sha256(json_line(["verdict", kind.name, fingerprint]))
    if use_cache and (hit := cache.get(key)):
        return Outcome(item.id, hit["verdict"], hit["reason"], hit["data"], cached=True)
    # The last fingerprint of this id is kept only to explain a recheck, so it does no harm that two catalogs
    # can share an id.
    history = sha256(json_line(["fingerprint", kind.name, item.id]))
    why = (
        _why_rechecked(cache.get(history), fingerprint, context.names_files)
        if use_cache
        else "the cache is off"
    )
    outcome = kind.run(item, context)
    if context.cancel.is_set():
        raise Cancelled  # Whatever stopping did to the check must not be cached.
    cache.put(history, fingerprint)
    if _is_cacheable(outcome):
        cache.put(key, asdict(outcome))
    return replace(outcome, rechecked=why)


def run_items(
    kind: Kind[Any],
    items: Iterable[Item],
    context: Context,
    cache: Cache,
    on_outcome: Callable[[Outcome], None],
    *,
    use_cache: bool = True,
) -> None:
    """Runs items side by side, and hands each outcome to `on_outcome` in the calling thread.
    It takes from `items` only a little ahead of the work, so they may be made as they are needed."""
    finished, unfinished = SimpleQueue[Future[Outcome]](), 0
    # One more than the checker has slots, so that a slot never waits for this process's own work.
    with ThreadPoolExecutor(context.checker.slots + 1) as threads:
        try:
            for item in items:
                threads.submit(run_item, kind, item, context, cache, use_cache).add_done_callback(
                    finished.put
                )
                unfinished += 1
                while unfinished > _ITEMS_AHEAD * context.checker.slots or not finished.empty():
                    on_outcome(finished.get().result())
                    unfinished -= 1
            for _ in range(unfinished):
                on_outcome(finished.get().result())
        except BaseException:
            context.cancel.set()
            threads.shutdown(cancel_futures=True)
            raise


def run_to_the_end(
    kind: Kind[Any],
    items: Iterable[Item],
    context: Context,
    cache: VerdictCache,
    on_outcome: Callable[[Outcome], None],
    *,
    use_cache: bool = True,
) -> None:
    """Runs items in this process, doing what the queue does for workers.

    It tries an item again after a fault of ours, and saves the cache as it goes. `on_outcome` is called once
    for each item, with its last outcome.
    """
    faults, flushed = dict[str, Outcome](), time.monotonic()
    unsettled: dict[str, Item] = {}

    def note(outcome: Outcome) -> None:
        nonlocal flushed
        if outcome.retry:
            faults[outcome.id] = outcome
        else:
            del unsettled[outcome.id]
            on_outcome(outcome)
        if time.monotonic() - flushed > _FLUSH_SECONDS:
            cache.flush()
            flushed = time.monotonic()

    for _ in range(_LOCAL_ATTEMPTS):
        faults.clear()
        started = (unsettled.setdefault(item.id, item) for item in items)
        run_items(kind, started, context, cache, note, use_cache=use_cache)
        items = list(unsettled.values())
    cache.flush()
    for outcome in faults.values():
        on_outcome(outcome)
