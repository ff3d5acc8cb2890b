"""Builds our own programs for a toolchain: the runner, the fork driver and the interpreted judge."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from leanref.files.hashing import json_line, lf, sha256
from leanref.files.tree import list_files
from leanref.lean.project.files import Project
from leanref.lean.project.toolchain import Toolchain, WrongToolchain
from leanref.resources import DESCRIBING_LAKEFILE, DRIVER_SOURCE
from leanref.sandbox import programs
from leanref.sandbox.base import Volume
from leanref.settings import Settings

Program = Literal["runner", "fork", "judge"]
# Where a sandbox has the judge.
JUDGE = "/opt/judge"
_CHECKSUM = ".sha256"


@cache
def _sources() -> dict[str, bytes]:
    return {path: (DRIVER_SOURCE / path).read_bytes() for path in list_files(DRIVER_SOURCE)}


@cache
def _sources_sha256() -> str:
    return sha256(
        json_line({path: sha256(data.replace(b"\r\n", b"\n")) for path, data in _sources().items()})
    )


@cache
def driver_sha256() -> str:
    """The hash of all our code that runs in a sandbox."""
    return sha256(_sources_sha256() + lf(DESCRIBING_LAKEFILE.read_text(encoding="utf-8")))


def program_folder(program: Program, toolchain: Toolchain, settings: Settings) -> Path:
    return (
        settings.cache.absolute()
        / "drivers"
        / f"{program}-{sha256(_sources_sha256() + toolchain.root.name)[:16]}"
    )


class _Build:
    """The sources are ours alone, so this is the one use of Lean outside a sandbox."""

    def __init__(self, toolchain: Toolchain, folder: Path, output: Path, settings: Settings) -> None:
        self.toolchain, self.folder, self.output, self.settings = toolchain, folder, output, settings
        tools = toolchain.prefix / "bin"
        # Not `leanc`: the compiler that elan's toolchains carry has no system headers.
        self.cc = shutil.which("cc", path=tools) or programs.find_or_install("cc", "c-compiler", settings)
        self.path = os.pathsep.join([str(tools), str(Path(self.cc).parent), os.defpath])
        for name, data in _sources().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

    def _run(self, *arguments: str | Path) -> None:
        variables = {"PATH": self.path, "LEAN_PATH": str(self.folder), "TMPDIR": str(self.folder)}
        done = subprocess.run(arguments, cwd=self.folder, env=variables, capture_output=True, text=True)
        if done.returncode:
            said = (done.stdout + done.stderr)[:2000]
            raise WrongToolchain(f"it does not build with Lean {self.toolchain.version}:\n{said}")

    def _lean_modules(self, main: str) -> Iterator[str]:
        """Compiles `main` and its imports, several at a time, and yields their paths without `.lean`."""
        project = Project(_sources())
        compiled: dict[str, Future[str]] = {}

        def compile_lean(source: str) -> str:
            # These were submitted earlier, so they already have a thread and the wait cannot deadlock.
            for module in project.header(source).modules:
                if module in compiled:
                    compiled[module].result()
            stem = source.removesuffix(".lean")
            self._run(
                self.toolchain.prefix / "bin" / "lean", source, "-o", f"{stem}.olean", "-c", f"{stem}.c"
            )
            return stem

        with ThreadPoolExecutor(self.settings.parallel) as threads:
            for module, source in project.closure([main]).items():
                compiled[module] = threads.submit(compile_lean, source)
            for done in compiled.values():
                yield done.result()

    def runner(self) -> None:
        self._run(self.cc, "-O1", *self.folder.glob("c/*.c"), "-o", self.output / "driver")

    def judge(self) -> None:
        for name in ("RunPlain.lean", *(f"{stem}.olean" for stem in self._lean_modules("Driver.Plain"))):
            (self.output / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / name, self.output / name)

    def fork(self) -> None:
        prefix = self.toolchain.prefix

        def compile_c(file: str) -> str:
            self._run(
                self.cc, "-c", "-O1", "-fPIC", "-DNDEBUG", "-I", prefix / "include", file, "-o", f"{file}.o"
            )
            return f"{file}.o"

        with ThreadPoolExecutor(self.settings.parallel) as threads:
            ours = [name for name in _sources() if name.endswith(".c") and name != "c/runner.c"]
            objects = [threads.submit(compile_c, name) for name in ours]
            objects += [
                threads.submit(compile_c, f"{stem}.c") for stem in self._lean_modules("Driver.Fork.Main")
            ]
        flags = ["-L", str(prefix / "lib" / "lean"), "-lleanshared", "-Wl,--allow-shlib-undefined"]
        self._run(self.cc, *(done.result() for done in objects), *flags, "-o", self.output / "driver")


def _checksum(folder: Path) -> str:
    return sha256(json_line({path: sha256((folder / path).read_bytes()) for path in list_files(folder)}))


def _is_whole(folder: Path) -> bool:
    with suppress(OSError):
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder).encode()
    return False


def build_program(program: Program, toolchain: Toolchain, settings: Settings) -> Volume:
    """Builds the program if it is missing, or no longer has the hash that it was built with."""
    output = program_folder(program, toolchain, settings)

    def fill() -> None:
        if program != "runner":
            what = "fork driver" if program == "fork" else program
            programs.notice(
                f"building the {what} for Lean {toolchain.version}; this takes about a minute, once"
            )
        with tempfile.TemporaryDirectory(dir=output) as folder:
            step: Callable[[], None] = getattr(_Build(toolchain, Path(folder), output, settings), program)
            step()
        (output / _CHECKSUM).write_text(_checksum(output))

    programs.make_once(output, fill, is_whole=_is_whole)
    return Volume((output / _CHECKSUM).read_text(), output)
