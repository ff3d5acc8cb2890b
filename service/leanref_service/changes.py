"""Holding a request until a job or batch changes."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import redis

from leanref.broker import CHANGES, redis_client
from leanref.settings import Settings
from leanref.store.records import SHORT_ID

T = TypeVar("T")
# A request that waits on this key is woken by a change to any job.
ANY_JOB = "*"
# Redis may lose any message, so a waiting request also reads the database this often.
_LOOK_SECONDS = 1.0


class JobNotices:
    """Listens on Redis for changed jobs, and wakes the requests that are waiting on them."""

    def __init__(self, settings: Settings) -> None:
        self._redis = redis_client(settings)
        self._waiters: dict[str, set[asyncio.Event]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = threading.Event()

    def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        threading.Thread(target=self._listen, name="changes", daemon=True).start()

    def close(self) -> None:
        """Lets every held request go. It may be called from any thread."""
        self._closed.set()
        self.notify(*self._waiters)

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def redis_problem(self) -> str | None:
        try:
            self._redis.ping()
        except (redis.RedisError, OSError) as error:
            return f"not answering ({type(error).__name__})"
        return None

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(redis.RedisError, OSError), self._redis.pubsub() as channel:
                channel.subscribe(CHANGES)
                while not self._closed.is_set():
                    if message := channel.get_message(ignore_subscribe_messages=True, timeout=1):
                        self.notify(*message["data"].decode(errors="replace").split())
            self._closed.wait(0.25)

    def notify(self, *keys: str) -> None:
        """Wakes the requests that are waiting on these ids. It may be called from any thread."""
        if self._loop and self._waiters:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._wake, (*keys, ANY_JOB))

    def _wake(self, keys: tuple[str, ...]) -> None:
        for key in keys:
            for event in self._waiters.get(key[:SHORT_ID], ()):
                event.set()

    async def wait(
        self,
        key: str,
        seconds: float,
        read: Callable[[], Awaitable[T]],
        done: Callable[[T], bool],
        pace: float = 0,
    ) -> T:
        """Calls `read` after each change to `key`, until `done` accepts its value or `seconds` have passed.

        Returns the last value. Reads are at least `pace` seconds apart.
        """
        # The caller may have only a short id. A request that is woken for another job just reads again.
        key = key[:SHORT_ID]
        deadline = time.monotonic() + seconds
        event = asyncio.Event()
        # Register before the first read, so that no change can fall between reading and waiting.
        self._waiters.setdefault(key, set()).add(event)
        try:
            while True:
                event.clear()
                value = await read()
                left = deadline - time.monotonic()
                if done(value) or left <= 0 or self.closed:
                    return value
                await asyncio.sleep(min(pace, left))
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(deadline - time.monotonic(), _LOOK_SECONDS)):
                        await event.wait()
        finally:
            self._waiters[key].discard(event)
            if not self._waiters[key]:
                del self._waiters[key]
