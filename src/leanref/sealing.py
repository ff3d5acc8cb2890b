"""A sealed folder: files, and a `manifest.json` that holds the hash of each."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from leanref.errors import InputError, Problem
from leanref.hashing import pretty, sha256
from leanref.reading import read_json
from leanref.tree import Sha256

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


def seal_problems(files: Mapping[str, bytes], manifest: str = MANIFEST) -> list[Problem]:
    """One for each listed file that is missing or changed. Files that are not listed are not looked at."""
    problems = []
    for name, digest in sealed_hashes(files, manifest).items():
        if name not in files:
            problems.append(Problem(f"is listed in {manifest} but is missing", name))
        elif sha256(files[name]) != digest:
            problems.append(
                Problem(f"does not match its hash in {manifest}; one of the two was changed", name)
            )
    return problems
