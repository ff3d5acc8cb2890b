"""Finding the Lean that a `lean-toolchain` names, and installing it from conda-forge or through elan."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from leanref.errors import Fault
from leanref.lean.project.toolchain import Toolchain, WrongToolchain, inspect_toolchain
from leanref.sandbox import programs
from leanref.settings import Settings


def tag_of(name: str) -> str:
    """What a toolchain's name comes down to: `4.33.0`, `nightly-2026-07-01`, or the name of elan's link."""
    return re.sub(r"^v(?=\d)", "", name.rpartition(":")[2])


def _users_elan() -> Path:
    return Path(os.environ.get("ELAN_HOME") or Path.home() / ".elan")


def _our_elan(settings: Settings) -> Path:
    return settings.cache.absolute() / "elan"


def _prefixes(settings: Settings) -> Iterator[Path]:
    if settings.lean:
        yield settings.lean
        yield settings.lean.resolve().parent.parent
        return
    # elan unpacks into NAME.tmp, and leanref marks its own installs when they are whole.
    yield from (path for path in sorted(_users_elan().glob("toolchains/*")) if path.suffix != ".tmp")
    for home in filter(programs.is_complete, sorted(_our_elan(settings).glob("*"))):
        yield from home.glob("toolchains/*")
    if found := shutil.which("lean"):
        yield Path(found).resolve().parent.parent
    conda = programs.prefix_of("lean4", settings)
    yield from filter(programs.is_complete, sorted(conda.parent.glob(f"{conda.name}-*")))


def installed_toolchains(settings: Settings) -> dict[str, list[Toolchain]]:
    """The installed toolchains under each tag that names them (see `tag_of`), official builds first."""
    found: dict[str, list[Toolchain]] = {}
    for prefix in _prefixes(settings):
        lean = inspect_toolchain(prefix)
        if lean is None or (settings.official and not lean.is_official):
            continue
        tags = [lean.version, *re.findall(r"nightly-.+", lean.version)]
        # `elan toolchain link` makes these. A link cannot pass itself off as a version.
        if prefix.is_symlink() and prefix.parent.name == "toolchains" and not re.match(r"v?\d", prefix.name):
            tags.append(prefix.name)
        for tag in tags:
            found.setdefault(tag, []).append(lean)
    return {tag: sorted(some, key=lambda lean: not lean.is_official) for tag, some in found.items()}


def builds_of(name: str, settings: Settings) -> list[Toolchain]:
    return installed_toolchains(settings).get(tag_of(name), [])


def find_elan() -> str | None:
    return shutil.which("elan") or shutil.which("elan", path=_users_elan() / "bin")


def install_official(name: str, settings: Settings) -> Toolchain:
    """Installs the official build into leanref's cache, which CI keeps and compose's workers share."""
    home = _our_elan(settings) / re.sub(r"[^\w.-]", "-", name)

    def fill() -> None:
        if not (elan := find_elan()):
            raise WrongToolchain(
                f"the official build of {name} is installed through elan, which is not on this machine; "
                "get it with `apt install elan` or from https://lean-lang.org/install"
            )
        programs.notice(f"installing the official build of {name} with elan, into {home}")
        command = [elan, "toolchain", "install", "--", name]
        variables = {**os.environ, "ELAN_HOME": str(home)}
        if subprocess.run(command, env=variables, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise WrongToolchain(f"elan could not install {name}; its own message is above")

    if not any(lean.is_official for lean in builds_of(name, settings)):
        programs.make_once(home, fill)
    if found := next((lean for lean in builds_of(name, settings) if lean.is_official), None):
        return found
    raise WrongToolchain(f"what elan installed is no official build of {name}; name one exact release")


def require_toolchain(name: str, settings: Settings, *, install: bool = False) -> Toolchain:
    if found := builds_of(name, settings):
        return found[0]
    if settings.lean:
        other = next(filter(None, map(inspect_toolchain, _prefixes(settings))), None)
        holds = f"is Lean {other.version}" if other else "is not a Lean toolchain"
        holds += ", and LEANREF_OFFICIAL asks for an official build" * settings.official
        raise WrongToolchain(f"lean-toolchain asks for {name}, but LEANREF_LEAN ({settings.lean}) {holds}")
    if install and settings.official:
        return install_official(name, settings)
    if install:
        try:
            programs.install(f"lean4=={tag_of(name)}", settings)
        except Fault as fault:  # conda-forge has few versions.
            programs.notice(str(fault))
        return next(iter(builds_of(name, settings)), None) or install_official(name, settings)
    raise WrongToolchain(
        f"lean-toolchain asks for {name}, which is not on this machine; "
        f"run `leanref setup --toolchain {name}{' --official' * settings.official}`"
    )
