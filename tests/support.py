"""What many tests need."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from forked import run_forked

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "catalog"
# Files of SamplingOptimisationGeometryBench and the hashes that it published, which are not ours to ship.
PUBLISHED = Path(os.environ.get("SOG_BENCH_DATA", ""))
needs_published = pytest.mark.skipif(
    "SOG_BENCH_DATA" not in os.environ, reason="needs the benchmark's own files in SOG_BENCH_DATA"
)


# What `--quick` names as its Lean. There is none there, so no sandbox can start.
NO_LEAN = "/no-lean-in-the-quick-tier"


def _for_python(env):
    """The variables that only a new Python would heed."""
    return {name: env[name] for name in ("PYTHONPATH", "PYTHONHASHSEED", "PYTHONIOENCODING") if name in env}


_FOR_THIS_PYTHON = _for_python(os.environ)


def missing(what):
    """Skips for want of a program. CI has to have everything, so there it fails."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def leaves_the_quick_tier(what):
    """Call it before starting anything that `--quick` does without."""
    if os.environ.get("LEANREF_LEAN") == NO_LEAN:
        pytest.skip(f"the quick tier has no {what}")


def leanref(*arguments, env=None, cwd=None, code=None):
    """Runs the real command. `code` asserts its exit code."""
    arguments = list(map(str, arguments))
    env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    if _for_python(env) == _FOR_THIS_PYTHON:
        done = run_forked(arguments, env, cwd or ".")
    else:
        command = [sys.executable, "-m", "leanref", *arguments]
        done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, encoding="utf-8")
    if NO_LEAN in done.stdout + done.stderr:
        leaves_the_quick_tier("Lean")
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
