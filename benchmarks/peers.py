"""The other ways to check Lean files. They run the files as they are, so give them only files you trust."""

import json
import os
import queue
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from leanref.lean.checker import Checker
from leanref.sandbox.base import Command, Spec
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
    spec = Spec(lean.root, (), checker.limits())

    def check(file: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "work")
            folder.mkdir()
            (folder / "File.lean").write_bytes(file.read_bytes())
            checker.machine.run_command(lean, spec, Command(("lean", "File.lean"), folder), threading.Event())

    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(check, files))


class Repl:
    """leanprover-community/repl as Kimina uses it: import a header once, then send each body.

    It has to run under `lake env`. Without that, each command starts `lean --print-prefix`.
    """

    def __init__(self, program: Path, prefix: Path, project: Path | None = None) -> None:
        path = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [prefix / "bin/lake", "env", program.resolve()],
            cwd=project or program.parent,
            stdin=pipe,
            stdout=pipe,
            text=True,
            env={**os.environ, "PATH": path},
        )
        self.headers: dict[str, int] = {}

    def ask(self, request: dict) -> dict:
        self.process.stdin.write(json.dumps(request, ensure_ascii=False) + "\n\n")
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()).strip():
            lines.append(line)
        return json.loads("".join(lines))

    def check(self, text: str) -> dict:
        header, end = split_header(text)
        if str(header) not in self.headers:
            self.headers[str(header)] = self.ask({"cmd": str(header)})["env"]
        return self.ask({"cmd": text[end:], "env": self.headers[str(header)]})

    def close(self) -> None:
        self.process.stdin.close()  # Killing would end only Lake.
        self.process.wait()


def through_repls(repls: list[Repl], texts: list[str]) -> None:
    idle = queue.SimpleQueue()
    for repl in repls:
        idle.put(repl)

    def check(text: str) -> None:
        repl = idle.get()
        repl.check(text)
        idle.put(repl)

    with ThreadPoolExecutor(len(repls)) as threads:
        list(threads.map(check, texts))
