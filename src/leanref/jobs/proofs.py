"""Helpers for a Lean job's outside kernels, and for the proofs that it keeps as files of its result."""

import gzip
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from leanref.errors import TooLarge
from leanref.files.tree import Objects
from leanref.jobs.kind import Outcome, Result
from leanref.lean.kernels.running import Export
from leanref.limits import MIB

# Kept proofs are limited in number and size, because all of a result's files are in memory at once.
MAX_KEPT_PROOFS = 100
_MAX_KEPT_MB = 256


def kernels_of(*named: Iterable[str]) -> list[str]:
    """All the kernels that are named. So a request can add to its catalog's kernels, but not drop one."""
    return sorted({name for names in named for name in names})


def keep_proof(export: Export, objects: Objects) -> dict[str, Any]:
    digest = objects.put(gzip.compress(export.data, compresslevel=6, mtime=0))
    return {
        "file": f"proofs/{digest}.ndjson.gz",
        "declarations": export.declarations,
        "axioms": export.axioms,
    }


def with_proofs(result: Result, outcomes: Sequence[Outcome], objects: Objects) -> Result:
    files, size = dict(result.files), 0
    proofs = filter(None, (outcome.data.get("execution", {}).get("proof") for outcome in outcomes))
    for name in sorted({proof["file"] for proof in proofs}):
        files[name] = objects.get(PurePosixPath(name).name.partition(".")[0])
        if (size := size + len(files[name])) > _MAX_KEPT_MB * MIB:
            raise TooLarge(f"the proofs to keep are more than {_MAX_KEPT_MB} MiB; send fewer in one job")
    return replace(result, files=files)
