"""The benchmark's own cores, against the hashes that it published."""

import json
import os
from pathlib import Path

import pytest

from catalogs import load
from leanref.files.hashing import sha256
from support import PUBLISHED, needs_published, write_files

# A checkout of the benchmark's Lean library, with each core's file at the revision it was published from.
SOURCES = os.environ.get("SOG_BENCH_SOURCES")


@needs_published
@pytest.mark.skipif(not SOURCES, reason="needs the benchmark's Lean library in SOG_BENCH_SOURCES")
def test_published_hashes_are_reproduced(tmp_path):
    files = {name: (PUBLISHED / name).read_bytes() for name in ("cores.json", "wording.json")}
    catalog = load(
        write_files(tmp_path, {**files, "leanref.toml": 'wording = "wording.json"'}), Path(SOURCES)
    )
    published = json.loads((PUBLISHED / "expected-hashes.json").read_text())[
        "recorded_upstream_and_reproduced"
    ]
    assert len(catalog.cores) == 3
    for core in catalog.cores.values():
        oracle = core.row["lean_reference"].replace("\nexample", "\ntheorem sogBenchTarget")
        found = {
            **core.row,
            "context_sha256": core.context_sha256,
            "oracle_submission_sha256": sha256(oracle),
        }
        assert {name: found[name] for name in published[core.id]} == published[core.id]
