"""The whole service on one machine: a private Redis, the API and a worker.

They are started as processes, so the library never imports them.
"""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from leanref.client import Client
from leanref.errors import Fault, InputError
from leanref.sandbox.programs import find_or_install
from leanref.settings import Settings

_PR_SET_PDEATHSIG = 1
_START_SECONDS = 120
# The worker drains only briefly: someone at a terminal is waiting, and unfinished items are queued again.
_DRAIN_SECONDS = 2


def module_command(module: str, *arguments: str) -> list[str]:
    # -P keeps the current folder, which may be someone's catalog, off the import path.
    return [sys.executable, "-P", "-m", module, *arguments]


def become(module: str, **settings: object) -> NoReturn:
    """Replaces this process, so that signals reach the service itself."""
    given = {f"LEANREF_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    os.execve(sys.executable, module_command(module), {**os.environ, **given})


def start_child(command: Sequence[str], env: Mapping[str, str], **options: Any) -> "subprocess.Popen[bytes]":
    """A child that the kernel kills if this process dies. Call it from the main thread."""
    parent, prctl = os.getpid(), ctypes.CDLL(None).prctl

    def tie() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:  # The parent died before `prctl` took effect.
            os._exit(1)

    return subprocess.Popen(command, env=env, preexec_fn=tie, **options)


def stop_child(child: "subprocess.Popen[bytes]", seconds: float) -> None:
    child.terminate()
    try:
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


@dataclass(frozen=True)
class Stack:
    url: str
    children: "dict[str, subprocess.Popen[bytes]]"

    def require_alive(self) -> None:
        for name, child in self.children.items():
            if child.poll() is not None:
                raise Fault(f"{name} stopped with exit code {child.returncode}")

    def wait(self, command: "subprocess.Popen[bytes] | None" = None) -> int:
        """Blocks until the command ends, and gives its exit code. Raises if the service stops first."""
        while command is None or command.poll() is None:
            self.require_alive()
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        return command.returncode if command.returncode >= 0 else 128 - command.returncode

    def run(self, command: Sequence[str]) -> int:
        try:
            child = start_child(command, {**os.environ, "LEANREF_SERVER": self.url})
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        try:
            return self.wait(child)
        finally:
            stop_child(child, 5)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port}: {cause}; choose another with --port") from None


def _socket_folder() -> tempfile.TemporaryDirectory[str]:
    # A socket's path has room for about 100 bytes.
    return tempfile.TemporaryDirectory(
        prefix="leanref-", dir="/tmp" if len(tempfile.gettempdir()) > 60 else None
    )


def _raise_interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt


@contextmanager
def running_stack(settings: Settings, log_level: str) -> Iterator[Stack]:
    if sys.platform != "linux":
        raise Fault("the service runs only on Linux; use WSL 2 or a virtual machine, or `--server URL`")
    redis = find_or_install("redis-server", "redis-server", settings)
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stops:
        if signal.getsignal(number) is not signal.SIG_IGN or number == signal.SIGINT:
            signal.signal(number, _raise_interrupt)
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(_listen(settings.port))
        folder = Path(cleanup.enter_context(_socket_folder()))
        stack = Stack(f"http://127.0.0.1:{listener.getsockname()[1]}", {})
        env = {
            "LEANREF_LOG_LEVEL": log_level,
            "LEANREF_DRAIN_SECONDS": str(_DRAIN_SECONDS),
            **os.environ,
            "LEANREF_HOST": "127.0.0.1",
            "LEANREF_REDIS_URL": f"unix://{folder}/redis",
        }

        def start(name: str, command: Sequence[str], seconds: float, **options: Any) -> None:
            # In a session of its own, so that Ctrl-C reaches only this process, which stops them in order.
            child = start_child(
                command,
                env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
                **options,
            )
            stack.children[name] = child
            cleanup.callback(stop_child, child, seconds)

        private = ["--port", "0", "--unixsocket", f"{folder}/redis", "--unixsocketperm", "700"]
        start("Redis", [str(redis), *private, "--save", "", "--dir", str(folder)], 5)
        descriptor = listener.fileno()
        start("the API", module_command("leanref_service", "--fd", str(descriptor)), 5, pass_fds=[descriptor])
        listener.close()
        drain = float(os.environ.get("LEANREF_DRAIN_SECONDS") or _DRAIN_SECONDS)
        start("the worker", module_command("leanref_workers", "--alone"), drain + 30)
        try:
            _await_ready(stack)
            yield stack
        finally:
            for number in stops:
                signal.signal(number, signal.SIG_IGN)


def _await_ready(stack: Stack) -> None:
    deadline = time.monotonic() + _START_SECONDS
    checks = {"api": "it does not answer"}
    with Client(stack.url, patience=0) as client:
        while time.monotonic() < deadline:
            stack.require_alive()
            with suppress(Fault):
                checks = client.readiness().checks
                # The service starts even with no sandbox: each Lean job then reports that, and other kinds
                # need none.
                if all(state == "ok" for part, state in checks.items() if part != "sandbox"):
                    return
            time.sleep(0.05)
    raise Fault(
        f"the service did not start: {'; '.join(f'{part}: {state}' for part, state in checks.items())}"
    )
