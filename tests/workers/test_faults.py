"""The short forms of the service's benchmarks."""

import json
import subprocess
import sys

import pytest

from support import ROOT


def benchmark(name, *arguments):
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / name, *arguments], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_no_fault_loses_repeats_or_changes_a_job():
    report = json.loads(benchmark("faults.py", "--jobs", "60", "--rounds", "1"))["stormy"]
    assert len(report["faults"]) >= 4
    assert [report[harm] for harm in ("lost", "stuck", "finished_twice", "different_hash")] == [0, 0, 0, 0]


@pytest.mark.thorough
def test_the_status_benchmark_still_runs():
    table = benchmark("status.py", "--jobs", "2000", "--pollers", "4", "--rounds", "1", "--seconds", "0.3")
    assert "| listing | 2,000 |" in table
