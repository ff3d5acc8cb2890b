"""How checking scales: a cached catalog, headers that are all different, and a long run.

python benchmarks/scale.py cached | headers | soak
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from peers import plain_lean
from speed import finish, running_service

from leanref.client import Client
from leanref.lean.checker import Checker
from leanref.settings import load_settings

LEAN = Checker(load_settings()).machine.toolchain().prefix
CORES = load_settings().parallel


def theorem(n: int) -> str:
    return f"theorem t{n} (a b : Nat) (h : a + {n} < b) : a < b := by omega\n"


def timed(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def write(root: Path, files: dict[str, str]) -> list[Path]:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return [root / name for name in files]


def cached(root: Path) -> None:
    """500 cores in 25 modules, checked again unchanged by the local command."""
    cores = [
        {"id": f"t{n}", "draft": True, "declaration": f"t{n}", "source_file": f"Lib/M{n // 20}.lean"}
        for n in range(500)
    ]
    whole = {"schema_version": 2, "name": "Scale", "version": "1", "split": "dev", "cores": cores}
    files = {f"Lib/M{m}.lean": "\n".join(map(theorem, range(20 * m, 20 * m + 20))) for m in range(25)}
    write(root / "catalog", {**files, "cores.json": json.dumps(whole), "lakefile.toml": 'name = "lib"\n'})

    def check() -> list[dict]:
        command = [sys.executable, "-m", "leanref", "check", "--json", root / "catalog"]
        done = subprocess.run(
            command, env={**os.environ, "LEANREF_HOME": str(root / "home")}, capture_output=True, check=True
        )
        return json.loads(done.stdout)["items"]

    first = timed(check)
    assert all(item["cached"] for item in check())
    again = statistics.median(timed(check) for _ in range(3))
    sample = write(root, {f"{n}.lean": theorem(n) for n in range(20)})
    serial = timed(lambda: plain_lean(LEAN, sample, 1)) * 500 / len(sample)
    print(f"first {first:.1f} s, again {again:.2f} s: {again / serial:.1%} of serial lean's {serial:.0f} s")


def headers(root: Path) -> None:
    """Files that each import another module of Std."""
    library = LEAN / "lib" / "lean"
    modules = sorted(
        ".".join(path.relative_to(library).with_suffix("").parts) for path in library.glob("Std/**/*.olean")
    )
    chosen = random.Random(0).sample(modules, 120)
    with running_service(root / "home") as service, Client(service.url) as client:
        finish(
            client,
            {"kind": "check-lean", "files": [{"id": str(n), "source": theorem(n)} for n in range(2 * CORES)]},
        )
        ours, theirs = [], []
        for run in range(3):
            texts = {f"{name}.lean": f"import {name}\n{theorem(0)}" for name in chosen[run::3]}
            files = write(root, texts)
            body = {
                "kind": "check-lean",
                "files": [{"id": name, "source": text} for name, text in texts.items()],
            }
            theirs.append(len(files) / timed(lambda files=files: plain_lean(LEAN, files, CORES)))
            ours.append(len(files) / timed(lambda body=body: finish(client, body)))
    print(f"check-lean {statistics.median(ours):.1f} /s, plain lean {statistics.median(theirs):.1f} /s")


def soak(root: Path) -> None:
    """5,000 distinct checks in jobs of 500."""
    with running_service(root / "home") as service, Client(service.url) as client:
        (worker,) = [
            child
            for child in psutil.Process(service.process.pid).children()
            if "leanref_workers" in child.cmdline()
        ]
        for start in range(0, 5000, 500):
            files = [{"id": str(n), "source": theorem(n)} for n in range(start, start + 500)]
            seconds = timed(lambda files=files: finish(client, {"kind": "check-lean", "files": files}))
            drivers = [
                process for process in psutil.process_iter(["name"]) if process.info["name"] == "driver"
            ]
            held = sum(process.memory_info().rss for process in drivers) / 2**20
            print(
                f"{start + 500:>5} {seconds * 2:.1f} ms a check, "
                f"worker {worker.memory_info().rss / 2**20:.0f} MiB, "
                f"sandboxes {held:.0f} MiB",
                flush=True,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"cached": cached, "headers": headers, "soak": soak}[sys.argv[1]](Path(folder))
