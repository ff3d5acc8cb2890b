"""Time and peak memory of `leanref eval`, through a service or here, for several numbers of samples.

python benchmarks/evaluation.py [--local] [SAMPLES...]

Every sample is a different text of about 1 kB, so each is an item that is sent, read and stored. But they
hold only 400 different proofs, which a first, untimed run puts into the verdict cache. So this measures all
of an evaluation except Lean.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from services import running_service

PROBLEMS = 200
PROOFS = ("omega", "rfl")


def write_inputs(folder, samples):
    with (folder / "problems.jsonl").open("w") as file:
        for n in range(PROBLEMS):
            statement = f"theorem p{n} (a : Nat) : a + {n + 1} = {n + 1} + a := by"
            print(json.dumps({"name": f"p{n}", "formal_statement": statement}), file=file)
    with (folder / "samples.jsonl").open("w") as file:
        for n in range(samples):
            thought = f"Attempt {n}. " + "Addition of natural numbers commutes. " * 26
            completion = f"<think>{thought}</think>\n```lean\n{PROOFS[n // PROBLEMS % 2]}\n```"
            print(json.dumps({"name": f"p{n % PROBLEMS}", "completion": completion, "seed": n}), file=file)


def parts_of(service):
    """The API's and the worker's processes."""
    children = psutil.Process(service.process.pid).children() if service else []
    modules = {"leanref_service": "api", "leanref_workers": "worker"}
    return {modules[word]: child for child in children for word in child.cmdline() if word in modules}


def peak_mb(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


def measure(folder, samples, service):
    write_inputs(folder, samples)
    command = [sys.executable, "-m", "leanref", "eval", "problems.jsonl", "samples.jsonl"]
    command += [
        "--output",
        f"out-{samples}",
        "--format",
        "parquet",
        *(["--server", service.url] if service else []),
    ]
    parts = parts_of(service)
    before, started = sum(sum(part.cpu_times()[:2]) for part in parts.values()), time.monotonic()
    environment = {**os.environ, "LEANREF_HOME": str(folder / "local")}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    assert status == 0
    summary = json.loads((folder / f"out-{samples}" / "evaluation.json").read_bytes())["summary"]
    assert summary["passed"] + summary["failed"] == samples
    cpu = usage.ru_utime + usage.ru_stime + sum(sum(part.cpu_times()[:2]) for part in parts.values()) - before
    peaks = {"cli": usage.ru_maxrss // 1024} | {name: peak_mb(part) for name, part in parts.items()}
    return f"{samples:,} samples: {seconds:.1f} s, {cpu:.1f} s of CPU, peak MiB {peaks}"


def main():
    sizes = [int(word) for word in sys.argv[1:] if word != "--local"] or [10_000, 30_000, 100_000]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with nullcontext() if "--local" in sys.argv else running_service(folder / "service") as service:
            measure(folder, PROBLEMS * len(PROOFS), service)
            for samples in sizes:
                print(measure(folder, samples, service), flush=True)


if __name__ == "__main__":
    main()
