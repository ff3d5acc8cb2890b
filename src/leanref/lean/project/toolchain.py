"""A Lean toolchain on this machine: what it is, and how it is laid out as a sandbox's root."""

import mmap
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leanref.errors import Fault
from leanref.files.hashing import json_line, sha256
from leanref.lean.project.lake_versions import LakeVersion
from leanref.sandbox.base import Root

SYSROOT = "/opt/lean"
LIBRARY = f"{SYSROOT}/lib/lean"
_PROGRAMS = ("lean", "lake", "leanir", "leantar", "cadical")
_LINKED = ("gmp", "uv", "ssl", "crypto")
_NOT_TO_BUILD = ("src", "share", "conda-meta")


class WrongToolchain(Fault):
    pass


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    # Tells builds of one version apart.
    build: str
    # The commit that is stamped on an official build's own library. conda-forge's has none.
    commit: str

    @property
    def number(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.partition("-")[0].split(".")))

    @property
    def lake(self) -> LakeVersion:
        return LakeVersion(self.number)

    @property
    def is_official(self) -> bool:
        return bool(self.commit)

    def can_have_built(self, olean: Path) -> bool:
        """Whether the commit that is stamped on a built module is this toolchain's."""
        if not olean.is_file() or (commit := commit_of(olean)) == self.commit:
            return olean.is_file()
        # An unofficial build stamps a commit on what it builds, though not on its own library's modules.
        # So the commit is looked for in its machine code.
        with (
            (self.prefix / "lib" / "lean" / "libleanshared.so").open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program,
        ):
            return bool(commit) and program.find(commit.encode()) >= 0

    @cached_property
    def root(self) -> Root:
        programs = [path for name in _PROGRAMS if (path := self.prefix / "bin" / name).exists()]
        files = {f"{SYSROOT}/bin/{path.name}": path for path in programs}
        return self._root(programs, files | {LIBRARY: self.prefix / "lib" / "lean"})

    @cached_property
    def root_with_compiler(self) -> Root:
        """All of the toolchain, for the builds of packages that have native code."""
        programs = [*self.prefix.glob("bin/*"), *self.prefix.glob("libexec/**/cc1")]
        folders = (path for path in self.prefix.iterdir() if path.is_dir() and path.name not in _NOT_TO_BUILD)
        files = {f"{SYSROOT}/{path.name}": path for path in folders}
        # conda-forge's Lake links to these by their full paths on this machine.
        linked = [] if self.is_official else [self.prefix / "lib" / f"lib{name}.so" for name in _LINKED]
        return self._root(programs, files | {str(path): path for path in linked if path.exists()})

    def _root(self, programs: list[Path], files: dict[str, Path]) -> Root:
        folders = [path for path in files.values() if path.is_dir()]
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for found in re.findall(r"^\s+(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE):
            library = Path(os.path.normpath(found))
            if library.is_relative_to(self.prefix):
                if not any(map(library.is_relative_to, folders)):
                    files[f"{SYSROOT}/{library.relative_to(self.prefix)}"] = library
            else:
                # The loader must stay where programs look for it. An item may read only the usual folders.
                files[str(library) if library.name.startswith("ld-") else f"/lib/{library.name}"] = library
        sizes = {path: file.stat().st_size for path, file in files.items() if file.is_file()}
        variables = {
            "PATH": f"{SYSROOT}/bin",
            "LD_LIBRARY_PATH": f"{LIBRARY}:{SYSROOT}/lib:/lib",
            "LEAN_SYSROOT": SYSROOT,
            "LEAN_BACKTRACE": "0",
        }
        return Root(sha256(json_line([self.version, self.build, sizes])), files, variables)


def commit_of(olean: Path) -> str:
    """The commit of the Lean that built a module, from the file's header; empty if it names none."""
    with olean.open("rb") as file:
        found = re.search(rb"[0-9a-f]{40}", file.read(80))
    return found[0].decode() if found else ""


def inspect_toolchain(prefix: Path) -> Toolchain | None:
    """Reads the version from the toolchain's files, since Lean is never run outside a sandbox."""
    library = prefix / "lib" / "lean"
    try:
        header = (prefix / "include" / "lean" / "version.h").read_text(encoding="utf-8")
        build = sha256((library / "Init.olean").read_bytes() + (library / "Lean.olean").read_bytes())
        defined = dict(re.findall(r'#define LEAN_(\w+) "?([^"\n]*)', header))
        number = ".".join(defined[f"VERSION_{part}"] for part in ("MAJOR", "MINOR", "PATCH"))
    except (OSError, KeyError):
        return None
    version = "-".join(filter(None, [number, defined.get("SPECIAL_VERSION_DESC")]))
    return Toolchain(prefix.resolve(), version, build[:16], commit_of(library / "Init.olean"))
