"""Signing results, and keeping the key where no sandbox can reach it."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref import __version__
from leanref.errors import InputError, Problem
from leanref.files.hashing import SHA256_PATTERN, sha256
from leanref.files.keys import PrivateKey, private_key_path, read_private_key
from leanref.files.reading import read_file
from leanref.files.tree import MemoryObjects
from leanref.jobs.bodies import body_bytes, kind_of
from leanref.jobs.kind import Outcome, Request, Result
from leanref.lean.project.files import find_project
from leanref.settings import Settings

# The fields of a result's main file that record the rules it was made under. A result may lack some.
_CONDITIONS = ("policy", "toolchain", "driver_sha256", "environment", "scorer_rules_version")


def require_out_of_reach(path: Path, settings: Settings) -> None:
    """Refuses a key in a Lake project, Lean's installation or the cache: sandboxes are given those files."""
    real = path.resolve()
    lean = (
        settings.lean.resolve().parent.parent if settings.lean and settings.lean.is_file() else settings.lean
    )
    for folder in filter(None, [find_project(real.parent), settings.cache, lean]):
        if real.is_relative_to(folder.resolve()):
            cause = f"a signing key may not lie in {folder}, whose files can be given to a sandbox"
            raise InputError(Problem(f"{cause}; set LEANREF_SIGNING_KEY to a path outside it", str(path)))


def signing_key(settings: Settings) -> PrivateKey | None:
    """The signing key, or None if there is none. A key that a setting names has to exist.

    It is read afresh each time, so that a new key needs no restart.
    """
    path = private_key_path(settings)
    if not (settings.signing_key or path.exists()):
        return None
    require_out_of_reach(path, settings)
    return read_private_key(path)


def require_key_is_no_input(inputs: MemoryObjects, settings: Settings) -> None:
    """Refuses to run or upload a copy of the key, such as one left in a catalog's folder."""
    path = private_key_path(settings)
    if path.is_file() and sha256(read_file(path)) in inputs.held:
        cause = "this signing key, or a copy of it, is among the job's files, so nothing was run or sent"
        raise InputError(Problem(f"{cause}; move it out of the catalog or project", str(path)))


def describe(
    kind: str, main: bytes, inputs: Mapping[str, str], sandboxes: Iterable[Mapping[str, Any]]
) -> dict[str, Any]:
    """What a signature says about a result (its statement's predicate). `main` is the result's main file."""
    fields = json.loads(main)
    return {
        "kind": kind,
        "result_sha256": sha256(main),
        "inputs": dict(inputs),
        **{name: fields[name] for name in _CONDITIONS if name in fields},
        "engines": sorted({sandbox["engine"] for sandbox in sandboxes if "engine" in sandbox}),
        "leanref_version": __version__,
    }


def _input_hashes(request: Request) -> dict[str, str]:
    """The hash of each file or tree that a request names, and of the request, with any texts in it."""
    texts = ((name, value) for name, value in request if isinstance(value, str))
    named = {name: value for name, value in texts if re.fullmatch(SHA256_PATTERN, value)}
    return {**named, "request": sha256(body_bytes(request))}


def sign_result(key: PrivateKey, request: Request, outcomes: Sequence[Outcome], result: Result) -> bytes:
    from leanref.files.signatures import sign  # Slow to import, and most runs have no key.

    kind = kind_of(request)
    sandboxes = (outcome.data.get("execution", {}).get("sandbox") or {} for outcome in outcomes)
    hashes = {name: sha256(data) for name, data in result.files.items() if name not in kind.forms}
    return sign(
        key, hashes, describe(kind.name, result.files[result.main], _input_hashes(request), sandboxes)
    )
