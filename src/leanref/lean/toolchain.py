"""Finding the Lean that a `lean-toolchain` names, and laying it out as a sandbox's root."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leanref.errors import Fault
from leanref.hashing import line, sha256
from leanref.sandbox import programs
from leanref.sandbox.base import Root
from leanref.settings import Settings

SYSROOT = "/opt/lean"
LIBRARY = f"{SYSROOT}/lib/lean"
_PROGRAMS = ("lean", "lake", "leanir", "leantar", "cadical")


class WrongToolchain(Fault):
    pass


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    # Tells builds of one version apart: elan's library files carry their commit, and conda-forge's do not.
    build: str

    @cached_property
    def root(self) -> Root:
        programs = [path for name in _PROGRAMS if (path := self.prefix / "bin" / name).exists()]
        files = {f"{SYSROOT}/bin/{path.name}": path for path in programs}
        files[LIBRARY] = self.prefix / "lib" / "lean"
        listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
        for found in re.findall(r"^\s+(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE):
            library = Path(os.path.normpath(found))
            if library.is_relative_to(self.prefix):
                if not library.is_relative_to(files[LIBRARY]):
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
        return Root(sha256(line([self.version, self.build, sizes])), files, variables)


def _inspect(prefix: Path) -> Toolchain | None:
    """Reads the version from the toolchain's files, since Lean is never run outside a sandbox."""
    library = prefix / "lib" / "lean"
    try:
        defined = (prefix / "include" / "lean" / "version.h").read_text(encoding="utf-8")
        build = sha256((library / "Init.olean").read_bytes() + (library / "Lean.olean").read_bytes())
    except OSError:
        return None
    version = re.search(r'LEAN_VERSION_STRING "(.+)"', defined)
    return Toolchain(prefix.resolve(), version[1], build[:16]) if version else None


def _tag(name: str) -> str:
    return name.rpartition(":")[2].removeprefix("v")


def _package(name: str) -> str:
    return f"lean4=={_tag(name)}"


def _prefixes(name: str, settings: Settings) -> Iterator[Path]:
    if settings.lean:
        yield settings.lean
        yield settings.lean.resolve().parent.parent
        return
    # elan's comes first: it is the build that Mathlib's cache and the user's own packages were made with.
    elan = Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan") / "toolchains"
    yield from sorted(elan.glob("*"))
    if found := shutil.which("lean"):
        yield Path(found).resolve().parent.parent
    if programs.is_complete(prefix := programs.prefix_of(_package(name), settings)):
        yield prefix


def find_toolchain(name: str, settings: Settings) -> Toolchain | None:
    tag = _tag(name)
    found = filter(None, map(_inspect, _prefixes(name, settings)))
    return next((lean for lean in found if lean.version == tag or lean.version.endswith(f"-{tag}")), None)


def require_toolchain(name: str, settings: Settings, *, install: bool) -> Toolchain:
    if found := find_toolchain(name, settings):
        return found
    if settings.lean:
        other = next(filter(None, map(_inspect, _prefixes(name, settings))), None)
        holds = f"is Lean {other.version}" if other else "is not a Lean toolchain"
        raise WrongToolchain(f"lean-toolchain asks for {name}, but LEANREF_LEAN ({settings.lean}) {holds}")
    if install:
        programs.install(_package(name), settings)
        if found := find_toolchain(name, settings):
            return found
    raise WrongToolchain(
        f"lean-toolchain asks for {name}, which is not on this machine; "
        f"run `elan toolchain install {name}` or `leanref setup --toolchain {name}`"
    )
