"""Seals folders and checks them. A sealed folder has a `manifest.json` with the hash of each file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256, sha256_lf
from leanref.files.reading import read_json
from leanref.files.tree import Sha256, Tree

MANIFEST = "manifest.json"
# No manifest lists the signature, because the signature is made last and may itself cover the manifest.
SIGNATURE = "signature.json"


class _Listing(BaseModel):
    files: dict[str, Sha256]


def seal(
    files: Mapping[str, bytes], fields: Mapping[str, Any] | None = None, manifest: str = MANIFEST
) -> dict[str, bytes]:
    """Returns `files` with a manifest added, which holds their hashes and any extra `fields`."""
    hashes = {name: sha256(data) for name, data in files.items() if name != SIGNATURE}
    return {**files, manifest: pretty({**(fields or {}), "files": hashes})}


def signature_beside(report: Path) -> Path:
    """The path of the signature for a result that is a single file and not a folder."""
    return report.with_name(f"{report.stem}.{SIGNATURE}")


def sealed_hashes(files: Mapping[str, bytes], manifest: str = MANIFEST) -> dict[str, str]:
    if manifest not in files:
        raise InputError(Problem("is missing", manifest))
    return read_json(files[manifest], manifest).parse(_Listing).files


def _changed(name: str, manifest: str) -> Problem:
    return Problem(f"does not match its hash in {manifest}; one of the two was changed", name)


def listing_problems(listed: Mapping[str, str], hashes: Mapping[str, str], manifest: str) -> list[Problem]:
    """A problem for each file in `listed` that is missing or changed. Unlisted files are ignored."""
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
    """Reads a file of the export in `tree`, and checks it against the export's manifest.

    Returns None if the file is absent and the manifest does not list it.
    """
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
