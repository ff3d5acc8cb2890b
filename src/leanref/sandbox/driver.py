"""One sandbox with the driver in it, which holds one header's imports at a time."""

import json
import secrets
import struct
import threading
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leanref.limits import KIB, MIB, Limits
from leanref.sandbox.base import Backend, Deadline, Lost, SandboxSpec

_LENGTH = struct.Struct("<Q")
# The driver enforces time limits itself. If it is silent for this many seconds more, it is taken to be stuck.
_GRACE = 30
# An item is charged for its own time only. One that takes this many times its limit is being starved.
_SLOWEST = 50
# Importing Mathlib from a cold disk is slow, and is not the item's doing.
_SETUP_SECONDS = 600
# Beyond an item's own messages, how much of its reply the worker will parse. `items.c` limits the whole.
_MAX_FIELDS = 8 * MIB
# A process that has stayed for this many requests, or has grown by this much, is replaced.
_MAX_STAY = 200
_MAX_GROWTH_MB = 512


@dataclass(frozen=True)
class Imports:
    """All that a header's process is made from. Items with an equal `key` can share one."""

    key: str
    request: Mapping[str, Any] = field(compare=False)
    # The built files of the project's own modules, by the names that `request` gives them.
    files: Mapping[str, Callable[[], bytes]] = field(compare=False)


@dataclass(frozen=True)
class Stay:
    """Which process answers a request. By default it is a new one, which then ends."""

    # A process that has stayed after a request of the same group may answer this one.
    group: Hashable = None
    # Whether the process stays after this request.
    afterwards: bool = False
    # Whether the process needs a sandbox of its own in order to stay, since other work comes in between.
    apart: bool = False


@dataclass(frozen=True)
class DriverCall:
    request: Mapping[str, Any]
    frames: Sequence[bytes]
    limits: Limits
    untrusted: bool = False
    stay: Stay = field(default_factory=Stay)


@dataclass(frozen=True)
class WarmUp:
    """A fixed text that a header's process elaborates, so that its items inherit Lean's caches."""

    text: str
    # How many items the header serves before this is run.
    due: int
    # Whether the process then unmaps the imports that the text does not need. It can do that only once.
    parks: bool = False


class ImportFailed(Exception):
    """Lean refused a header, or ran into `limit` while importing it."""

    def __init__(self, message: str, limit: str | None = None) -> None:
        super().__init__(message)
        self.limit = limit


@dataclass(frozen=True)
class Ended:
    """How an item's process ended."""

    limit: str | None
    # As `wait` reports it.
    status: int
    seconds: float
    peak_memory_mb: int
    output: str
    # Its answer: fields as JSON, which should repeat the nonce, and then any data.
    frames: Sequence[bytes] = ()
    nonce: str = ""
    # What it was charged against its time limit. `seconds` are by the wall clock.
    cpu_seconds: float = 0


def _frames(*parts: Mapping[str, Any] | bytes) -> bytes:
    encoded = (
        part if isinstance(part, bytes) else json.dumps(part, ensure_ascii=False).encode() for part in parts
    )
    return b"".join(piece for part in encoded for piece in (_LENGTH.pack(len(part)), part))


def split_frames(data: bytes) -> list[bytes]:
    """An item's own code could have written these bytes. Anything malformed counts as no answer."""
    frames, position = list[bytes](), 0
    while position < len(data):
        start = position + _LENGTH.size
        position = start + int.from_bytes(data[position:start], "little")
        if position > len(data) or len(frames) > 16:
            return []
        frames.append(data[start:position])
    return frames


class Sandbox:
    """Not thread-safe. After any exception but `ImportFailed`, it is good only for `end`."""

    def __init__(self, backend: Backend, spec: SandboxSpec, cancel: threading.Event) -> None:
        self.spec = spec
        self.imports: Imports | None = None
        # How many items the present imports have served, and which warm-up texts have been run on them.
        self.uses = 0
        self.warmed: set[WarmUp] = set()
        self.resident_mb = 0
        self.has_run = False
        self.clean = True
        # The group of the process that has stayed, and its peak memory after each request.
        self.staying: Hashable = None
        self._peaks: list[int] = []
        self._files: set[str] = set()
        self._buffer = bytearray()
        self._process = backend.start(spec)
        try:
            self.confines: bool = self._event(Deadline.after(_SETUP_SECONDS, cancel))["confines"]
        except BaseException:
            self.end()
            raise

    def end(self) -> None:
        self._process.end()

    def _take(self, size: int, deadline: Deadline) -> bytes:
        while len(self._buffer) < size:
            part = self._process.read(deadline)
            if not part:
                raise Lost(f"the sandbox ended. {self._process.complaint()}".strip())
            self._buffer += part
        data = bytes(memoryview(self._buffer)[:size])
        del self._buffer[:size]
        return data

    def _size(self, deadline: Deadline) -> int:
        return int.from_bytes(self._take(_LENGTH.size, deadline), "little")

    def _frame(self, deadline: Deadline) -> bytes:
        return self._take(self._size(deadline), deadline)

    def _event(self, deadline: Deadline) -> dict[str, Any]:
        event: dict[str, Any] = json.loads(self._frame(deadline))
        self.clean &= event.get("clean", True)
        self.resident_mb = event.get("resident_kb", self.resident_mb * KIB) // KIB
        return event

    def _send(self, deadline: Deadline, *parts: Mapping[str, Any] | bytes) -> None:
        self._process.write(_frames(*parts), deadline)

    def _await_ready(self, deadline: Deadline) -> None:
        event = self._event(deadline)
        if event["event"] == "ready":
            return
        self.imports = None
        if event["event"] == "refused":
            self._event(deadline)
            raise ImportFailed(event["message"])
        if event["memory"]:
            raise ImportFailed("the imports alone need more memory than the limit", "memory")
        raise Lost(f"Lean died while importing (status {event['status']}). {self._process.complaint()}")

    def dismiss(self) -> None:
        """Ends the process that has stayed, if one has."""
        if self.staying is not None:
            self.staying, deadline = None, Deadline.after(_GRACE, threading.Event())
            self._send(deadline, {"op": "dismiss"})
            self._event(deadline)

    def load(self, imports: Imports, cancel: threading.Event) -> None:
        self.dismiss()
        deadline = Deadline.after(_SETUP_SECONDS, cancel)
        if self.imports:
            self._send(deadline, {"op": "leave"})
            self._event(deadline)
        self.imports, self.uses, self.warmed = imports, 0, set()
        new = sorted(imports.files.keys() - self._files)
        self._send(deadline, {**imports.request, "kept": sorted(imports.files), "new": new})
        for name in new:
            self._send(deadline, imports.files[name]())
        self._files = set(imports.files)
        self._await_ready(deadline)

    def warm(self, warm_up: WarmUp, cancel: threading.Event) -> None:
        self.dismiss()
        deadline = Deadline.after(_SETUP_SECONDS, cancel)
        self.warmed.add(warm_up)
        self._send(deadline, {"op": "warm", "text": warm_up.text, "parks": warm_up.parks})
        self._await_ready(deadline)

    def run(self, work: DriverCall, cancel: threading.Event) -> Ended:
        if self.staying != work.stay.group:
            self.dismiss()
        is_resumed = self.staying is not None
        ended = self._run(work, is_resumed, cancel)
        # Earlier requests may have filled the process's memory, so this one gets a new process to try in.
        if is_resumed and self.clean and (ended.limit == "memory" or "out of memory" in ended.output):
            self.dismiss()
            return self._run(work, False, cancel)
        return ended

    def _run(self, work: DriverCall, is_resumed: bool, cancel: threading.Event) -> Ended:
        limits, nonce, self.has_run = work.limits, secrets.token_hex(16), True
        peaks = self._peaks = self._peaks if is_resumed else []
        is_worn = len(peaks) >= _MAX_STAY or (peaks and peaks[-1] > peaks[0] + _MAX_GROWTH_MB)
        stay = work.stay.afterwards and not is_worn
        deadline = Deadline.after(limits.timeout + _GRACE, cancel)
        order = {
            "op": "item",
            "timeout_ms": int(limits.timeout * 1000),
            "output_bytes": limits.output_kb * KIB,
            "stay": stay,
        }
        request = _frames(
            {**work.request, "nonce": nonce, "frames": len(work.frames), "stay": stay}, *work.frames
        )
        # A process that has stayed no longer has the connection, so its request is passed on as one file.
        self._process.write(_frames(order, request) if is_resumed else _frames(order) + request, deadline)
        starved = time.monotonic() + _SLOWEST * limits.timeout + _SETUP_SECONDS
        while (event := self._event(deadline))["event"] == "waiting":
            if time.monotonic() > starved:
                raise Lost("the machine is too busy to give the item its time")
            deadline = Deadline.after(_GRACE, cancel)
        self.staying = work.stay.group if event.get("stays") else None
        if event["event"] == "left":
            self.clean = False
            if event["memory"]:
                return Ended("memory", event["status"], 0, limits.memory_mb, "")
            raise Lost(f"the process that holds the imports died. {self._process.complaint()}")
        peaks.append(event["peak_kb"] // KIB)
        answer = split_frames(self._frame(deadline))
        output = self._frame(deadline).decode(errors="replace")
        # JSON's escapes can take six bytes for one.
        is_long = answer and len(answer[0]) > 6 * limits.output_kb * KIB + _MAX_FIELDS
        limit = event["limit"] or ("output" if is_long else None)
        seconds, charged = event["ms"] / 1000, event["cpu_ms"] / 1000
        return Ended(limit, event["status"], seconds, peaks[-1], output, answer, nonce, charged)
