"""What many tests need."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "catalog"
# Files of SamplingOptimisationGeometryBench and the hashes that it published, which are not ours to ship.
PUBLISHED = Path(os.environ.get("SOG_BENCH_DATA", ""))
needs_published = pytest.mark.skipif(
    "SOG_BENCH_DATA" not in os.environ, reason="needs the benchmark's own files in SOG_BENCH_DATA"
)


def missing(what):
    """Skips for want of a program. CI has to have everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def leanref(*arguments, env=None, cwd=None, code=None):
    """Runs the real command. `code` asserts its exit code."""
    done = subprocess.run(
        [sys.executable, "-m", "leanref", *map(str, arguments)],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert code is None or done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def leanref_json(*arguments, **options):
    return json.loads(leanref(*arguments, "--json", **options).stdout)


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
