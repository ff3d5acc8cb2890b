"""A sealed folder: files, and a `manifest.json` that holds the hash of each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256, sha256_lf
from leanref.files.reading import read_json
from leanref.files.tree import Sha256, Tree

MANIFEST = "manifest.json"
# It is made last and may sign a manifest, so no manifest lists it.
SIGNATURE = "signature.json"


class _Listing(BaseModel):
    files: dict[str, Sha256]


def seal(
    files: Mapping[str, bytes], fields: Mapping[str, Any] | None = None, manifest: str = MANIFEST
) -> dict[str, bytes]:
    """The files and their manifest, which also holds `fields`."""
    hashes = {name: sha256(data) for name, data in files.items() if name != SIGNATURE}
    return {**files, manifest: pretty({**(fields or {}), "files": hashes})}


def signature_beside(report: Path) -> Path:
    """Where the signature goes of a result that is written as one file."""
    return report.with_name(f"{report.stem}.{SIGNATURE}")


def sealed_hashes(files: Mapping[str, bytes], manifest: str = MANIFEST) -> dict[str, str]:
    if manifest not in files:
        raise InputError(Problem("is missing", manifest))
    return read_json(files[manifest], manifest).parse(_Listing).files


def _changed(name: str, manifest: str) -> Problem:
    return Problem(f"does not match its hash in {manifest}; one of the two was changed", name)


def listing_problems(listed: Mapping[str, str], hashes: Mapping[str, str], manifest: str) -> list[Problem]:
    """One for each listed file that is missing or changed. Files that are not listed are not looked at."""
    problems = []
    for name, digest in listed.items():
        if name not in hashes:
            problems.append(Problem(f"is listed in {manifest} but is missing", name))
        elif hashes[name] != digest:
            problems.append(_changed(name, manifest))
    return problems


def seal_problems(files: Mapping[str, bytes], manifest: str = MANIFEST) -> list[Problem]:
    listed = sealed_hashes(files, manifest)
    return listing_problems(listed, {name: sha256(files[name]) for name in listed if name in files}, manifest)


def read_sealed(tree: Tree, name: str) -> bytes | None:
    """A file of the export in `tree`, checked against its manifest; None if neither has it."""
    path, manifest = tree.in_folder(name), tree.in_folder(MANIFEST)
    digest = sealed_hashes(tree, manifest).get(name)
    if path not in tree:
        if digest:
            raise InputError(Problem(f"is listed in {MANIFEST} but is missing", path))
        return None
    # Git on Windows changes the line ends of an export that is checked in.
    if digest != tree.hashes[path] and digest != sha256_lf(tree.text(path)):
        raise InputError(_changed(path, MANIFEST))
    return tree[path]
