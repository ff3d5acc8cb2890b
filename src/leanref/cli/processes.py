"""Starting the service's processes. The library never imports them."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

_PR_SET_PDEATHSIG = 1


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
        if os.getppid() != parent:  # It died before the tie was made.
            os._exit(1)

    return subprocess.Popen(command, env=env, preexec_fn=tie, **options)


def stop_child(child: "subprocess.Popen[bytes]", seconds: float) -> None:
    child.terminate()
    try:
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
