"""Reads a result's main file from disk."""

from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.hashing import sha256, sha256_lf
from leanref.files.reading import read_file, read_json
from leanref.files.sealing import MANIFEST, sealed_hashes
from leanref.results.stored import EXECUTION


def read_result_file(path: Path) -> dict[str, Any]:
    data, manifest = read_file(path), path.with_name(MANIFEST)
    value = read_json(data, str(path)).value
    if manifest.is_file():
        sealed = sealed_hashes({str(manifest): read_file(manifest)}, str(manifest)).get(path.name)
        # Git on Windows changes the line ends of a result that is checked in.
        if sealed not in (None, sha256(data), sha256_lf(data.decode(errors="replace"))):
            raise InputError(
                Problem(f"does not match its hash in {MANIFEST}; one of the two was changed", str(path))
            )
    if not isinstance(value, dict):
        raise InputError(Problem("is not the result of grading a run", str(path)))
    if path.name == "result.json" and "execution" not in value and path.with_name(EXECUTION).is_file():
        value["execution"] = read_result_file(path.with_name(EXECUTION))
    return value
