"""Compiles the driver's source, which is ours alone, for a toolchain."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from leanref.errors import Fault
from leanref.hashing import line, sha256
from leanref.lean.project import Project
from leanref.lean.toolchain import Toolchain
from leanref.resources import DRIVER_SOURCE
from leanref.sandbox import programs
from leanref.sandbox.base import Volume
from leanref.settings import Settings
from leanref.tree import list_files


@cache
def _sources() -> dict[str, bytes]:
    return {path: (DRIVER_SOURCE / path).read_bytes() for path in list_files(DRIVER_SOURCE)}


@cache
def driver_sha256() -> str:
    return sha256(line({path: sha256(data.replace(b"\r\n", b"\n")) for path, data in _sources().items()}))


def driver_volume(toolchain: Toolchain, settings: Settings) -> Volume:
    name = sha256(driver_sha256() + toolchain.root.name)
    return Volume(name, settings.cache.absolute() / "drivers" / name[:16])


def _compile(toolchain: Toolchain, output: Path, settings: Settings) -> None:
    programs.notice(f"building the driver for Lean {toolchain.version}; this takes about a minute, once")
    tools = toolchain.prefix / "bin"
    # Not `leanc`: the compiler that elan's toolchains carry has no system headers.
    compiler = shutil.which("cc", path=tools) or programs.find_or_install("cc", "c-compiler", settings)
    with tempfile.TemporaryDirectory(dir=output) as folder, ThreadPoolExecutor(settings.parallel) as threads:
        path = os.pathsep.join([str(tools), str(Path(compiler).parent), os.defpath])

        def run(*arguments: str | Path) -> None:
            variables = {"PATH": path, "LEAN_PATH": folder, "TMPDIR": folder}
            done = subprocess.run(arguments, cwd=folder, env=variables, capture_output=True, text=True)
            if done.returncode:
                said = (done.stdout + done.stderr)[:2000]
                raise Fault(f"the driver does not build with Lean {toolchain.version}:\n{said}")

        def compile_c(file: str) -> str:
            run(
                compiler,
                "-c",
                "-O1",
                "-fPIC",
                "-DNDEBUG",
                "-I",
                toolchain.prefix / "include",
                file,
                "-o",
                f"{file}.o",
            )
            return f"{file}.o"

        for name, data in _sources().items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(data)
        objects = [threads.submit(compile_c, name) for name in _sources() if name.endswith(".c")]
        for source in Project(_sources()).closure(["Driver.Main"]).values():
            stem = source.removesuffix(".lean")
            run(tools / "lean", source, "-o", f"{stem}.olean", "-c", f"{stem}.c")
            objects.append(threads.submit(compile_c, f"{stem}.c"))
        linked = [future.result() for future in objects]
        flags = ["-L", str(toolchain.prefix / "lib" / "lean"), "-lleanshared", "-Wl,--allow-shlib-undefined"]
        run(compiler, *linked, *flags, "-o", output / "driver")


def build_driver(toolchain: Toolchain, settings: Settings) -> Volume:
    volume = driver_volume(toolchain, settings)
    programs.make_once(volume.folder, lambda: _compile(toolchain, volume.folder, settings))
    return volume
