"""A sealed folder: files, and a `manifest.json` that holds the hash of each."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256, sha256_lf
from leanref.files.reading import read_json
from leanref.files.tree import Sha256, Tree

MANIFEST = "manifest.json"


class _Listing(BaseModel):
    files: dict[str, Sha256]


def seal(
    files: Mapping[str, bytes], fields: Mapping[str, Any] | None = None, manifest: str = MANIFEST
) -> dict[str, bytes]:
    """The files and their manifest, which also holds `fields`."""
    hashes = {name: sha256(data) for name, data in files.items()}
    return {**files, manifest: pretty({**(fields or {}), "files": hashes})}


def sealed_hashes(files: Mapping[str, bytes], manifest: str = MANIFEST) -> dict[str, str]:
    if manifest not in files:
        raise InputError(Problem("is missing", manifest))
    return read_json(files[manifest], manifest).parse(_Listing).files


def _changed(name: str, manifest: str) -> Problem:
    return Problem(f"does not match its hash in {manifest}; one of the two was changed", name)


def seal_problems(files: Mapping[str, bytes], manifest: str = MANIFEST) -> list[Problem]:
    """One for each listed file that is missing or changed. Files that are not listed are not looked at."""
    problems = []
    for name, digest in sealed_hashes(files, manifest).items():
        if name not in files:
            problems.append(Problem(f"is listed in {manifest} but is missing", name))
        elif sha256(files[name]) != digest:
            problems.append(_changed(name, manifest))
    return problems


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
