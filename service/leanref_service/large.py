"""Handles each large input or result in a helper process of its own, and only a few at once.

A thread would not do: one call to a parser can hold the interpreter, and so every request, for seconds.
"""

import os
import pickle
import re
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
from leanref_service.problems import MAX_PROBLEMS

P = ParamSpec("P")
T = TypeVar("T")

LARGE_BYTES = 4 * MIB
_LARGE_VALUES = 50_000
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
# How many helper processes run at once. An owner gets at most one, so a stuck request blocks no other owner.
_HELPERS = 2
# How many large requests a token may have under way. Each one occupies a thread of the API.
_WAITING_PER_TOKEN = 4
# The exit code of a helper process that ran out of memory.
_NO_MEMORY = 12
# Settings that keep libraries from reserving memory, which the limit counts even if it is never used. Arrow
# would reserve a gigabyte, and OpenBLAS a buffer for every core, waiting for ever if it is refused one.
_FRUGAL_LIBRARIES = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}


class IsLarge(Exception):
    """Raised before anything is stored, so that the work can start again in a process of its own."""


def is_large(data: bytes) -> bool:
    """Whether it has many bytes, or many JSON values, each of which may become a problem to describe."""

    def has_many_values(text: bytes) -> bool:
        return max(text.count(b","), text.count(b"\n")) > _LARGE_VALUES

    if len(data) > LARGE_BYTES:
        return True
    # Commas inside strings separate no values, so strings are removed first. Only so many need to be: with
    # more strings than that, the input is large anyway.
    return has_many_values(data) and has_many_values(_JSON_STRING.sub(b"", data, count=2 * _LARGE_VALUES))


@dataclass(frozen=True)
class Received:
    """A request's body: in memory, or in a temporary file if it is large."""

    content: bytes | Path

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size


class LargeWork:
    """Runs functions in helper processes, and makes each owner's requests wait their turn."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._under_way = Counter[str]()
        self._running: set[str] = set()

    @contextmanager
    def _turn(self, owner: str) -> Iterator[None]:
        def is_free() -> bool:
            return owner not in self._running and len(self._running) < _HELPERS

        with self._changed:
            if self._under_way[owner] >= _WAITING_PER_TOKEN:
                raise QueueFull(
                    f"this token has {_WAITING_PER_TOKEN} large requests under way; try again later"
                )
            self._under_way[owner] += 1
            if not self._changed.wait_for(is_free, self._settings.large_request_seconds):
                self._under_way -= Counter([owner])
                raise QueueFull("the service is busy with other large requests; try again later")
            self._running.add(owner)
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= Counter([owner])
                self._running.remove(owner)
                self._changed.notify_all()

    def call(
        self,
        owner: str,
        memory_mb: int | None,
        function: Callable[Concatenate[Store, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Calls `function` with a store in a new process, and returns its value or raises its error.

        The process may use `memory_mb` of memory, or any amount if that is None.
        """
        order = pickle.dumps((self._settings, memory_mb, function, args, kwargs))
        command = [sys.executable, "-P", "-c", f"from {__name__} import _run_helper; _run_helper()"]
        seconds = self._settings.large_request_seconds
        try:
            with self._turn(owner):
                done = subprocess.run(
                    command,
                    input=order,
                    stdout=subprocess.PIPE,
                    timeout=seconds,
                    env=os.environ | _FRUGAL_LIBRARIES,
                )
        except subprocess.TimeoutExpired:
            raise Fault(
                f"a large request did not finish within {seconds:g} s; "
                "send it in smaller parts, or raise LEANREF_LARGE_REQUEST_SECONDS"
            ) from None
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
        # Our errors need their own pickling, since their constructors do not take their `args`.
        if isinstance(value, LeanrefError):
            return _rebuilt, (type(value), value.args), vars(value)
        return NotImplemented


def _rebuilt(kind: type[LeanrefError], args: tuple[Any, ...]) -> LeanrefError:
    return kind.__new__(kind, *args)


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, means that memory ran out.

    SQLAlchemy wraps the error, PostgreSQL's driver has its own, and pydantic's core panics.
    """
    while error:
        if type(error).__name__ in ("MemoryError", "PanicException") or "out of memory" in str(error)[:200]:
            return not isinstance(error, InputError)
        error = error.__context__
    return False


def _run_helper() -> None:
    """The helper process: reads a pickled call from stdin, makes it, and writes the answer to stdout."""
    settings, memory_mb, function, args, kwargs = pickle.load(sys.stdin.buffer)
    if memory_mb:
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * MIB, memory_mb * MIB))
    try:
        with Store(settings) as store:
            answer = function(store, *args, **kwargs)
    except BaseException as error:
        if _is_out_of_memory(error):
            os._exit(_NO_MEMORY)
        if not isinstance(error, LeanrefError):
            raise
        answer = error
        # Keep only as many problems as a reply shows, or the API would have to hold them all.
        if isinstance(error, InputError):
            InputError.__init__(error, error.problems[:MAX_PROBLEMS])
    _Pickler(sys.stdout.buffer).dump(answer)
