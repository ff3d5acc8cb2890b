"""Large inputs and results. They are handled one at a time, and parsed in a process of their own.

A thread would not do: one call to a parser can hold the interpreter, and so every request, for seconds.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from leanref.errors import Fault, InputError, LeanrefError, TooLarge
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.ceilings import QueueFull

P = ParamSpec("P")
T = TypeVar("T")

LARGE_BYTES = 4 * MIB
_LARGE_KEYS = 50_000
# Each waits in one of the API's threads.
_WAITING_PER_TOKEN = 4
# An exit code.
_NO_MEMORY = 12


class IsLarge(Exception):
    """Raised before anything is stored, so that the work can start again in a process of its own."""


def is_large(data: bytes) -> bool:
    return len(data) > LARGE_BYTES or data.count(b'":') > _LARGE_KEYS


@dataclass(frozen=True)
class Received:
    """A request's body: in memory, or in a temporary file if it is large."""

    content: bytes | Path

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    @property
    def is_large(self) -> bool:
        return not isinstance(self.content, bytes) or is_large(self.content)


class LargeWork:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turn = threading.Lock()
        self._counting = threading.Lock()
        self._waiting = Counter[str]()

    @contextmanager
    def turn(self, owner: str) -> Iterator[None]:
        with self._counting:
            if self._waiting[owner] >= _WAITING_PER_TOKEN:
                raise QueueFull(
                    f"this token has {_WAITING_PER_TOKEN} large requests under way; try again later"
                )
            self._waiting[owner] += 1
        try:
            with self._turn:
                yield
        finally:
            with self._counting:
                self._waiting[owner] -= 1

    def call(
        self,
        owner: str,
        memory_mb: int | None,
        function: Callable[Concatenate[Store, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """What `function` gives or raises in a new process, with a store and at most this much memory."""
        order = pickle.dumps((self._settings, memory_mb, function, args, kwargs))
        command = [sys.executable, "-P", "-c", f"from {__name__} import _obey; _obey()"]
        with self.turn(owner):
            done = subprocess.run(command, input=order, stdout=subprocess.PIPE)
        # Libraries that are not written in Python abort when they get no memory.
        if memory_mb and done.returncode in (_NO_MEMORY, -signal.SIGABRT):
            raise TooLarge(
                f"checking this input needs more than the limit of {memory_mb} MiB of memory; "
                "send it as several smaller jobs, or raise LEANREF_PLAN_MEMORY_MB"
            )
        if done.returncode:
            raise Fault("a large request failed, for a cause that the service's log shows")
        answer = pickle.loads(done.stdout)
        if isinstance(answer, LeanrefError):
            raise answer
        return cast(T, answer)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LeanrefError):  # Their constructors do not take their `args`.
            return _rebuilt, (type(value), value.args), vars(value)
        return NotImplemented


def _rebuilt(kind: type[LeanrefError], args: tuple[Any, ...]) -> LeanrefError:
    return kind.__new__(kind, *args)


def _is_for_want_of_memory(error: BaseException | None) -> bool:
    """SQLAlchemy wraps the error, PostgreSQL's driver has its own, and pydantic's core panics."""
    while error:
        if type(error).__name__ in ("MemoryError", "PanicException") or "out of memory" in str(error)[:200]:
            return not isinstance(error, InputError)
        error = error.__context__
    return False


def _obey() -> None:
    settings, memory_mb, function, args, kwargs = pickle.load(sys.stdin.buffer)
    if memory_mb:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * MIB, memory_mb * MIB))
    try:
        with Store(settings) as store:
            answer = function(store, *args, **kwargs)
    except BaseException as error:
        if _is_for_want_of_memory(error):
            os._exit(_NO_MEMORY)
        if not isinstance(error, LeanrefError):
            raise
        answer = error
    _Pickler(sys.stdout.buffer).dump(answer)
