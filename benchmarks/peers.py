"""The other ways to check Lean files. They run the files as they are, so give them only files you trust."""

import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from leanref.lean.checker import Checker
from leanref.sandbox.base import SandboxCommand, SandboxSpec
from leanref.syntax.header import split_header


def plain_lean(
    prefix: Path, files: list[Path], workers: int, project: Path | None = None
) -> dict[str, set[int]]:
    """The lines on which `lean` reports an error, for each file."""

    variables = dict(os.environ)
    if project:
        asking = [prefix / "bin/lake", "env", "printenv", "LEAN_PATH"]
        variables["LEAN_PATH"] = subprocess.check_output(asking, cwd=project, text=True).strip()

    def errors(file: Path) -> set[int]:
        done = subprocess.run(
            [prefix / "bin/lean", "--json", file], capture_output=True, text=True, cwd="/proc", env=variables
        )
        messages = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
        return {message["pos"]["line"] for message in messages if message["severity"] == "error"}

    with ThreadPoolExecutor(workers) as threads:
        return dict(zip(map(str, files), threads.map(errors, files), strict=True))


def container_for_each(checker: Checker, files: list[Path], workers: int) -> None:
    lean = checker.machine.toolchain()
    spec = SandboxSpec(lean.root, (), checker.limits())

    def check(file: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "work")
            folder.mkdir()
            (folder / "File.lean").write_bytes(file.read_bytes())
            checker.machine.run_command(
                lean, spec, SandboxCommand(("lean", "File.lean"), folder), threading.Event()
            )

    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(check, files))


class Repl:
    """leanprover-community/repl as Kimina uses it: import a header once, then send each body.

    It has to run under `lake env`. Without that, each command starts `lean --print-prefix`.
    One that runs out of time is killed, and the next text starts another.
    """

    def __init__(self, program: Path, prefix: Path, project: Path | None = None) -> None:
        self._command = [prefix / "bin/lake", "env", program.resolve()]
        self._folder = project or program.parent
        self._variables = {**os.environ, "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self._process: subprocess.Popen | None = None
        self._headers: dict[str, int] = {}
        # How long each start and import took.
        self.starts: list[float] = []

    def _ask(self, request: dict) -> dict | None:
        self._process.stdin.write(json.dumps(request, ensure_ascii=False) + "\n\n")
        self._process.stdin.flush()
        lines = []
        while (line := self._process.stdout.readline()).strip():
            lines.append(line)
        return json.loads("".join(lines)) if line else None

    def _kill(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)  # Lake has the REPL as a child.

    def load(self, header: str) -> int:
        if header not in self._headers:
            start, pipe = time.perf_counter(), subprocess.PIPE
            self._process = self._process or subprocess.Popen(
                self._command,
                cwd=self._folder,
                env=self._variables,
                stdin=pipe,
                stdout=pipe,
                text=True,
                start_new_session=True,
            )
            self._headers[header] = self._ask({"cmd": header})["env"]
            self.starts.append(time.perf_counter() - start)
        return self._headers[header]

    def check(self, text: str, timeout: float = 600) -> dict | None:
        """None if it ran out of time, or died."""
        header, end = split_header(text)
        request = {"cmd": text[end:], "env": self.load(str(header))}
        (timer := threading.Timer(timeout, self._kill)).start()
        reply = self._ask(request)
        was_killed = timer.finished.is_set()
        timer.cancel()
        if reply is None or was_killed:
            self.close()
        return reply

    def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._kill()
            self._process.communicate()
            self._process, self._headers = None, {}


def is_accepted(reply: dict | None) -> bool:
    """As clients of Kimina decide: no error, and no `sorry`."""
    if reply is None or "message" in reply or reply.get("sorries"):
        return False
    return all(message["severity"] != "error" for message in reply.get("messages", []))


def through_repls(repls: list[Repl], texts: list[str], timeout: float = 600) -> list[dict | None]:
    idle = queue.SimpleQueue()
    for repl in repls:
        idle.put(repl)

    def check(text: str) -> dict | None:
        repl = idle.get()
        reply = repl.check(text, timeout)
        idle.put(repl)
        return reply

    with ThreadPoolExecutor(len(repls)) as threads:
        return list(threads.map(check, texts))
