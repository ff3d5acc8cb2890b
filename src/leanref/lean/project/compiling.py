"""Compiles dependencies to machine code. Lean otherwise interprets their tactics, Mathlib's among them."""

import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate
from pathlib import Path

from leanref.errors import Fault
from leanref.lean.project.lake_versions import LakeVersion

# As Lake would, but for -O1, which takes far less time than its -O3.
_FLAGS = ("-c", "-O1", "-fPIC", "-DNDEBUG", "-DLEAN_EXPORTING", "-w")
_FILES_A_COMMAND = 25


def c_files(libraries: Sequence[Path], lake: LakeVersion) -> list[Path]:
    """The C file of every built module. All are needed, since a module's code initialises its imports."""
    files = [
        lake.c_folder(library) / built.relative_to(library).with_suffix(".c")
        for library in libraries
        for built in sorted(library.rglob("*.olean"))
    ]
    if lacking := next((file for file in files if not file.is_file()), None):
        raise Fault(f"the dependencies cannot be compiled, since Lake has left no {lacking.name}")
    return files


def compile_library(
    files: Sequence[Path],
    scratch: Path,
    run: Callable[[Sequence[str], Path], None],
    parallel: int,
    on_progress: Callable[[int, int], None],
) -> Path:
    """One shared library of all these C files. `run` runs a command in a sandbox that holds one folder."""
    linking = scratch / "link"
    linking.mkdir(parents=True)
    count = min(len(files), max(parallel, len(files) // _FILES_A_COMMAND))

    def compile_share(share: int) -> int:
        (folder := scratch / str(share)).mkdir()
        names = {f"{index}.c": files[index] for index in range(share, len(files), count)}
        for name, file in names.items():
            shutil.copyfile(file, folder / name)
        run(["leanc", *_FLAGS, *names], folder)
        for made in folder.glob("*.o"):
            made.rename(linking / made.name)
        shutil.rmtree(folder)
        return len(names)

    with ThreadPoolExecutor(parallel) as threads:
        on_progress(0, len(files))
        for done in accumulate(threads.map(compile_share, range(count))):
            on_progress(done, len(files))
    run(["leanc", "-shared", *(f"{index}.o" for index in range(len(files))), "-o", "all.so"], linking)
    # A library that Lean cannot load would fail every check.
    (linking / "Empty.lean").touch()
    run(["lean", "--load-dynlib=./all.so", "Empty.lean"], linking)
    return linking / "all.so"
