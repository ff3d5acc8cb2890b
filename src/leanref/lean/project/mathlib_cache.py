"""Mathlib's own command for downloading its build. It runs in the only sandbox that has a network."""

import os
import re
import shutil
import ssl
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from leanref.files.hashing import json_line, sha256
from leanref.lean.project.dependencies import LakeManifest, Package
from leanref.sandbox import programs
from leanref.sandbox.base import WORK, SandboxSpec, Volume
from leanref.settings import Settings

PACKAGE = "mathlib"
MAIN_MODULE = "Cache.Main"
MAIN_FILE = "Cache/Main.lean"
DOWNLOADS = ".mathlib-cache"

_TOOLS = "/opt/download"
_PASSED_ON = re.compile(r"(?i:(?:https?|all|no)_proxy)|MATHLIB_CACHE_GET_URL")


def package_in(manifest: LakeManifest) -> Package | None:
    return next((package for package in manifest.packages if package.name == PACKAGE), None)


def cache_arguments(mathlib: Path, inside: str, url: str | None) -> tuple[str, ...]:
    """`lake exe cache get`, but interpreted, since a sandbox has no C compiler."""
    options = []
    if b"--repo" in (mathlib / MAIN_FILE).read_bytes():
        # Without `--repo` the command would ask git, which the sandbox lacks.
        fork = re.search(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", url or "")
        options = [f"--repo={fork[1] if fork else 'leanprover-community/mathlib4'}"]
    return ("lake", "env", "lean", "--run", f"{inside}/{MAIN_FILE}", *options, "get")


def with_curl(spec: SandboxSpec, settings: Settings) -> SandboxSpec:
    usual = spec.environment
    variables = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)} | {
        "PATH": f"{usual['PATH']}:{_TOOLS}/bin",
        "LD_LIBRARY_PATH": f"{usual['LD_LIBRARY_PATH']}:{_TOOLS}/lib",
        "CURL_CA_BUNDLE": f"{_TOOLS}/certificates.pem",
        "MATHLIB_CACHE_DIR": f"{WORK}/{DOWNLOADS}",
    }
    mounts = (*spec.mounts, (_TOOLS, _volume(_curl_files(settings), settings)))
    return replace(spec, mounts=mounts, variables=(*spec.variables, *variables.items()))


def _curl_files(settings: Settings) -> dict[str, Path]:
    curl = programs.find_or_install("curl", "curl", settings)
    listing = subprocess.run(["ldd", curl], capture_output=True, text=True).stdout
    libraries = re.findall(r"^\s+(\S+) => (/.*) \(0x", listing, re.MULTILINE)
    certificates = (
        os.environ.get("CURL_CA_BUNDLE")
        or ssl.get_default_verify_paths().cafile
        or programs.install("ca-certificates", settings) / "ssl" / "cacert.pem"
    )
    files = {f"lib/{Path(name).name}": Path(path) for name, path in libraries}
    return {"bin/curl": curl, "certificates.pem": Path(certificates), **files}


def _volume(files: Mapping[str, Path], settings: Settings) -> Volume:
    name = sha256(json_line({inside: sha256(file.read_bytes()) for inside, file in files.items()}))
    folder = settings.cache.absolute() / "programs" / f"download-{name[:16]}"

    def fill() -> None:
        for inside, file in files.items():
            (folder / inside).parent.mkdir(exist_ok=True)
            shutil.copy(file, folder / inside)

    return Volume(name, programs.make_once(folder, fill))
