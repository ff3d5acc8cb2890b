"""What a dependency as large as Mathlib costs, with default settings.

python benchmarks/full_size.py make FOLDER [--modules 8600]
python benchmarks/full_size.py measure FOLDER --sandbox docker
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from leanref.client import Client
from leanref.lean.project.installs import require_toolchain
from leanref.resources import PINNED_TOOLCHAIN
from leanref.settings import load_settings

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from services import running_service
from support import write_files

NAME = "full-size-benchmark"
# Lake records a build only if it ran it. So this is its compiler, which moves the files into place.
MOVER = """#!/bin/bash
[ "$1" = --githash ] && exec {lean} --githash
stem=${{3%.olean}}
mv "{made}/${{stem##*/}}".* "${{stem%/*}}"
echo '{{}}' >"$5"; : >"$7"
"""
PROOF = "import Wide\ntheorem t{n} (a : Nat) : Wide.M{module}.f (a + 6) * 2 = (a + 6) * 2 := by simp\n"
SEARCH = "import Wide\ntheorem t{n} (a b : List Nat) : (a ++ b).length = a.length + b.length := by exact?\n"


def make(folder: Path, count: int) -> None:
    prefix = require_toolchain(PINNED_TOOLCHAIN, load_settings()).prefix
    names = [f"M{index}" for index in range(count)]
    entry = {
        "type": "path",
        "name": "wide",
        "dir": "../wide",
        "inherited": False,
        "configFile": "lakefile.toml",
    }
    write_files(
        folder,
        {
            "user/lakefile.toml": 'name = "user"\n[[require]]\nname = "wide"\npath = "../wide"\n',
            "user/lake-manifest.json": json.dumps({"version": "1.1.0", "packages": [entry]}),
            "wide/lakefile.toml": 'name = "wide"\n[[lean_lib]]\nname = "Wide"\n',
            "wide/Wide.lean": "module\npublic import Lean\n"
            + "".join(f"public import Wide.{name}\n" for name in names),
            **{f"wide/Wide/{name}.lean": f"module\n-- {name * 2000}\n" for name in names},
        },
    )
    variables = {**os.environ, "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory(dir=folder) as made, tempfile.TemporaryDirectory() as sysroot:
        script = Path(__file__).with_name("Wide.lean")
        subprocess.run(["lean", "--run", script, made, str(count)], env=variables, check=True)
        mover = write_files(Path(sysroot), {"bin/lean": MOVER.format(lean=prefix / "bin/lean", made=made)})
        (mover / "bin/lean").chmod(0o755)
        moving = {**variables, "LAKE_OVERRIDE_LEAN": "true", "LEAN_SYSROOT": sysroot}
        parts = [f"+Wide.{name}" for name in names]
        subprocess.run(["lake", "-q", "build", *parts], cwd=folder / "wide", env=moving, check=True)
    subprocess.run(["lake", "-q", "build", "+Wide"], cwd=folder / "wide", env=variables, check=True)


class Sampler(threading.Thread):
    """The most mappings in one driver process, and the most unshared memory in all of them."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.mappings = self.own_mb = 0

    def run(self) -> None:
        while True:
            own = 0
            for process in psutil.process_iter(["name"]):
                with suppress(OSError):
                    if process.info["name"] == "driver":
                        fields = dict(
                            row.split(":", 1)
                            for row in Path(f"/proc/{process.pid}/status").read_text().splitlines()
                        )
                        own += sum(int(fields.get(key, "0").split()[0]) for key in ("RssAnon", "VmPTE"))
                        if self.mappings < 50_000:
                            count = Path(f"/proc/{process.pid}/maps").read_bytes().count(b"\n")
                            self.mappings = max(self.mappings, count)
            self.own_mb = max(self.own_mb, own // 1024)
            time.sleep(1)


def timed(label: str, client: Client, texts: list[str]) -> float:
    start = time.perf_counter()
    snippets = [{"id": str(index), "source": text} for index, text in enumerate(texts)]
    body = {"kind": "grade-lean", "snippets": snippets, "environment": NAME, "no_cache": True}
    items = client.result(client.wait(client.submit(body).id).id)["items"]
    seconds = time.perf_counter() - start
    others = [(item["reason"], item["diagnostics"][-1:]) for item in items if item["verdict"] != "passed"]
    if label or others:
        print(f"{label:<28} {seconds:7.2f} s  {len(texts) / seconds:6.1f} /s", *others[:2], flush=True)
    return seconds


def measure(folder: Path, sandbox: str) -> None:
    leanref = [sys.executable, "-m", "leanref", "env", "--sandbox", sandbox]
    start = time.perf_counter()
    subprocess.run([*leanref, folder / "user", "--name", NAME, "--import", "Wide"], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    print(f"{'env':<28} {time.perf_counter() - start:7.2f} s  largest process {peak} MiB", flush=True)
    proofs = [PROOF.format(n=n, module=n * 37 % 8000) for n in range(240)]
    sampler = Sampler()
    sampler.start()
    try:
        with (
            tempfile.TemporaryDirectory() as home,
            running_service(home, LEANREF_SANDBOX=sandbox) as service,
            Client(service.url) as client,
        ):
            timed("the first check", client, proofs[:1])
            timed("the second", client, proofs[1:2])
            timed("the next 38", client, proofs[2:40])
            timed("200 more", client, proofs[40:])
            latency = statistics.median(timed("", client, [text]) for text in proofs[:5])
            print(f"{'one, warm':<28} {latency:7.2f} s")
            print(f"{sampler.mappings:,} mappings; {sampler.own_mb:,} MiB in all sandboxes", flush=True)
            timed("the first exact?", client, [SEARCH.format(n=0)])
            timed("the next 6", client, [SEARCH.format(n=n) for n in range(1, 7)])
            timed("one exact?, warm", client, [SEARCH.format(n=7)])
            print(f"{sampler.own_mb:,} MiB in all sandboxes")
    finally:
        subprocess.run([*leanref, "--remove", NAME], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["make", "measure"])
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--modules", type=int, default=8600)
    parser.add_argument("--sandbox", default="docker")
    options = parser.parse_args()
    if options.action == "make":
        make(options.folder, options.modules)
    else:
        measure(options.folder, options.sandbox)


if __name__ == "__main__":
    main()
