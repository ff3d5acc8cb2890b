"""What both back ends give: no network, a read-only root, no privileges, nothing of the host, and limits."""

import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leanref.errors import Cancelled, Fault
from leanref.limits import MIB, Limits

# A sandbox's first process: the fork driver, or the runner under the same name.
DRIVER_FOLDER = "/opt/driver"
DRIVER = f"{DRIVER_FOLDER}/driver"
# A command's folder. It is not the top of its volume, since Docker gives that to root whatever we ask.
WORK = "/job/work"
# How soon a blocked read or write notices a cancellation.
_TICK = 0.1


class Lost(Fault):
    """A sandbox ended or stopped answering. Another may do better."""


class Overdue(Lost):
    pass


@dataclass(frozen=True)
class Root:
    """All that a sandbox's root holds: files or folders of the host, by their path inside."""

    name: str
    files: Mapping[str, Path] = field(compare=False)
    variables: Mapping[str, str] = field(compare=False)


@dataclass(frozen=True)
class Volume:
    """A folder that never changes, named by a hash of its content."""

    name: str
    folder: Path


@dataclass(frozen=True)
class SandboxSpec:
    root: Root
    # Read-only, by their path inside. One of them holds the driver, which is always the first process.
    mounts: tuple[tuple[str, Volume], ...]
    limits: Limits
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def environment(self) -> dict[str, str]:
        fixed = {"HOME": "/tmp", "TMPDIR": "/tmp", "LEAN_NUM_THREADS": str(self.limits.cpus)}
        return {**self.root.variables, **fixed, **dict(self.variables)}


@dataclass(frozen=True)
class SandboxCommand:
    """A program to run to its end, in `WORK`, which holds the host's `folder` and is writable."""

    arguments: tuple[str, ...]
    folder: Path
    # Only for the operator's command that downloads dependencies.
    network: bool = False
    on_output: Callable[[bytes], None] = lambda part: None
    # A folder below `WORK`.
    start_in: str = ""
    # Whether the files that the command leaves are wanted even if it fails.
    keep_failure: bool = False

    @property
    def directory(self) -> str:
        return f"{WORK}/{self.start_in}".rstrip("/")


@dataclass(frozen=True)
class Deadline:
    at: float
    cancel: threading.Event

    @classmethod
    def after(cls, seconds: float, cancel: threading.Event) -> "Deadline":
        return cls(time.monotonic() + seconds, cancel)

    def check(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
        if time.monotonic() > self.at:
            raise Overdue("the sandbox did not answer in time")


class Process(ABC):
    """A running sandbox, and the stream to its first process. Closing the stream ends the sandbox."""

    def __init__(self, stream: socket.socket) -> None:
        self.stream = stream
        stream.settimeout(_TICK)

    def write(self, data: bytes, deadline: Deadline) -> None:
        rest = memoryview(data)
        while rest:
            deadline.check()
            try:
                rest = rest[self.stream.send(rest[:MIB]) :]
            except TimeoutError:
                continue
            except OSError:
                raise Lost(f"the sandbox ended. {self.complaint()}".strip()) from None

    def read(self, deadline: Deadline) -> bytes:
        """The next output; empty once there will be no more."""
        while True:
            deadline.check()
            try:
                return self.stream.recv(256 * 1024)
            except TimeoutError:
                continue
            except OSError:
                return b""

    def read_to_end(self, deadline: Deadline, on_output: Callable[[bytes], None]) -> str:
        """Waits for the end of the output, and returns its last part."""
        tail = b""
        while part := self.read(deadline):
            on_output(part)
            tail = (tail + part)[-MIB:]
        return tail.decode(errors="replace")

    @abstractmethod
    def complaint(self) -> str:
        """The end of what the sandbox itself wrote to its standard error."""

    @abstractmethod
    def end(self) -> None:
        """Returns when nothing of the sandbox is left."""


class Backend(ABC):
    name: str
    # How each limit is enforced, for the execution record.
    enforcement: Mapping[str, str]

    @abstractmethod
    def prepare(self, root: Root) -> None:
        """Does any slow work that `start` would need, or raises a `Fault` that says what to fix."""

    @abstractmethod
    def start(self, spec: SandboxSpec) -> Process: ...

    @abstractmethod
    def run(self, spec: SandboxSpec, command: SandboxCommand, cancel: threading.Event) -> tuple[int, str]:
        """The command's exit code and output. If it succeeds, its folder holds what it left there."""

    @abstractmethod
    def remove_orphans(self) -> None:
        """Removes the sandboxes that dead processes with this cache folder left, and no others."""
