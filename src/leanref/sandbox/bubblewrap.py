"""Sandboxes made of namespaces alone. There is no cgroup, so the driver's watchdog limits memory."""

import itertools
import json
import os
import platform
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType

from leanref.errors import Fault
from leanref.limits import MIB
from leanref.sandbox import programs
from leanref.sandbox.base import DRIVER, WORK, Backend, Deadline, Process, Root, SandboxCommand, SandboxSpec
from leanref.settings import Settings

_NAMESPACES = ("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
_NAME_SERVICE = ("/etc/resolv.conf", "/etc/hosts")


def find_bubblewrap(settings: Settings) -> Path | None:
    """A bubblewrap new enough to limit the size of scratch, if the machine has one."""
    found = shutil.which("bwrap")
    if found and "--size" in subprocess.run([found, "--help"], capture_output=True, text=True).stdout:
        return Path(found)
    prefix = programs.prefix_of("bubblewrap", settings)
    return prefix / "bin" / "bwrap" if programs.is_complete(prefix) else None


def namespace_problem(program: Path) -> str | None:
    """Why bubblewrap cannot work on this machine, if it cannot."""
    probe = [str(program), *_NAMESPACES, "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc"]
    done = subprocess.run([*probe, str(program), "--version"], capture_output=True, text=True)
    if done.returncode == 0:
        return None
    cure = "allow user namespaces (sysctl user.max_user_namespaces, kernel.unprivileged_userns_clone)"
    with suppress(OSError):
        if Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").read_text().strip() == "1":
            cure = (
                "AppArmor restricts user namespaces, as on Ubuntu 24.04: give bwrap a profile that allows "
                "them, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
            )
    return f"{done.stderr.strip()}; {cure}, or start Docker"


def _counts_processes_by_namespace() -> bool:
    # Before Linux 5.14 the limit on processes would count all that the user runs elsewhere too.
    return [int(part) for part in re.findall(r"\d+", platform.release())[:2]] >= [5, 14]


def _change_owner(folder: Path, user: int, group: int) -> None:
    for parent, folders, names in os.walk(folder):
        for name in (".", *folders, *names):
            os.chown(Path(parent, name), user, group, follow_symlinks=False)


class _Wrapped(Process):
    def __init__(self, arguments: list[str], environment: dict[str, str]) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        reader, writer = os.pipe()
        # `--die-with-parent` would end the sandbox with the thread that started it, so it is not used.
        # The driver exits when its input closes.
        with theirs, os.fdopen(reader, "rb") as info:
            try:
                self.popen = subprocess.Popen(
                    [arguments[0], "--info-fd", str(writer), *arguments[1:]],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=self._errors,
                    env=environment,
                    pass_fds=[writer],
                    start_new_session=True,
                )
            finally:
                os.close(writer)
            self._first: int | None = json.loads(info.read() or "{}").get("child-pid")

    def complaint(self) -> str:
        return os.pread(self._errors.fileno(), 4096, 0).decode(errors="replace").strip()

    def end(self) -> None:
        self.stream.close()
        # While bubblewrap runs it has not yet reaped the driver, so the id is still the driver's.
        if self._first and self.popen.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._first, signal.SIGKILL)
        self.popen.wait()
        self._errors.close()


class Bubblewrap(Backend):
    name = "bubblewrap"
    enforcement = MappingProxyType(
        {
            "network": "namespace",
            "timeout": "watchdog",
            "memory_mb": "watchdog",
            "cpus": "affinity",
            "processes": "rlimit" if _counts_processes_by_namespace() else "watchdog",
            "scratch_mb": "tmpfs size",
            "output_kb": "watchdog",
        }
    )

    def __init__(self, settings: Settings) -> None:
        self._program = find_bubblewrap(settings) or programs.install("bubblewrap", settings) / "bin/bwrap"
        self._cpus = itertools.cycle(sorted(os.sched_getaffinity(0)))
        if problem := namespace_problem(self._program):
            raise Fault(f"bubblewrap cannot make a sandbox: {problem}")

    def prepare(self, root: Root) -> None:
        """Nothing to do: the root's files are bound where they lie."""

    def remove_orphans(self) -> None:
        """There are none: nothing remains of a sandbox whose input has closed."""

    def _start(self, spec: SandboxSpec, command: SandboxCommand | None = None) -> _Wrapped:
        limits = spec.limits
        environment = {
            **spec.environment,
            "LEANREF_WATCH_MB": str(limits.memory_mb),
            "LEANREF_WATCH_TASKS": str(limits.processes),
            "LEANREF_CPUS": ",".join(str(next(self._cpus)) for _ in range(limits.cpus)),
        }
        if _counts_processes_by_namespace():
            environment["LEANREF_PROCESSES"] = str(limits.processes)
        arguments = [str(self._program), *_NAMESPACES, "--as-pid-1", "--hostname", "sandbox"]
        arguments += ["--cap-drop", "ALL"]
        if os.geteuid() == 0:
            # In a user namespace root would still be root to the host. So the driver switches to a random
            # user, and thereby loses these two capabilities. No one else shares that user's process limit.
            user = 2**30 + secrets.randbelow(2**29)
            environment["LEANREF_USER"] = str(user)
            arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
            if command:
                command.folder.chmod(0o755)
                _change_owner(command.folder, user, user)
        else:
            arguments += ["--unshare-user", "--uid", "65534", "--gid", "65534"]
        binds = {**spec.root.files, **{path: volume.folder for path, volume in spec.mounts}}
        if command and command.network:
            binds |= {name: Path(name) for name in _NAME_SERVICE if Path(name).exists()}
        else:
            arguments.append("--unshare-net")
        arguments += ["--dev", "/dev", "--remount-ro", "/dev", "--proc", "/proc"]
        arguments += ["--perms", "1777", "--size", str(limits.scratch_mb * MIB), "--tmpfs", "/tmp"]
        # Left to itself, bubblewrap makes the folders above a mount for its owner alone.
        for folder in sorted(
            {str(parent) for path in (*binds, WORK) for parent in Path(path).parents} - {"/"}
        ):
            arguments += ["--dir", folder]
        for path, source in sorted(binds.items()):
            arguments += ["--ro-bind", str(source), path]
        if command:
            arguments += ["--bind", str(command.folder), WORK]
        arguments += ["--remount-ro", "/", "--chdir", command.directory if command else "/tmp", DRIVER]
        return _Wrapped([*arguments, *(command.arguments if command else ())], environment)

    def start(self, spec: SandboxSpec) -> Process:
        return self._start(spec)

    def run(self, spec: SandboxSpec, command: SandboxCommand, cancel: threading.Event) -> tuple[int, str]:
        process = self._start(spec, command)
        try:
            output = process.read_to_end(Deadline.after(spec.limits.timeout, cancel), command.on_output)
            return process.popen.wait(), output + process.complaint()
        finally:
            process.end()
            if os.geteuid() == 0:
                _change_owner(command.folder, 0, 0)
