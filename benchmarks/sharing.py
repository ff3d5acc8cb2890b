"""Measures what one user's largest inputs cost a service and its other users.

    python benchmarks/sharing.py [CASE...] [--postgres] [--items 100000] [--megabytes 60]

Each case gets a new API and worker. Memory is the peak of the API with its helper process, and of the worker
without its sandboxes. `healthz_ms` is the slowest reply to a request that is repeated throughout.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.client import Client
from leanref.errors import TooLarge
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import MemoryObjects
from leanref.jobs.remote import upload_inputs
from leanref.resources import SAMPLE_CATALOG
from leanref.settings import load_settings
from services import Cluster, eventually, running_postgres
from tracks_support import PROSE_RUN

TRUE = "theorem t : True := trivial\n"
# Another process, so that this one's own large requests do not delay it.
WATCH_HEALTH = """
import http.client, sys, time
connection, worst = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1])), 0
while True:
    started = time.perf_counter()
    connection.request("GET", "/healthz")
    connection.getresponse().read()
    if (seconds := time.perf_counter() - started) > worst:
        print(worst := seconds, flush=True)
    time.sleep(0.02)
"""


def snippets(sources, **options):
    files = [{"id": f"s{n}", "source": source} for n, source in enumerate(sources)]
    return {"kind": "grade-lean", "snippets": files, **options}


class Case:
    """Each public method is one case."""

    def __init__(self, cluster, items, megabytes):
        self._cluster, self._items, self._bytes = cluster, items, megabytes * 10**6
        with cluster.store() as store:
            self._user, self._other = (
                Client(cluster.url, store.tokens.create(name, ["submit"])[1]) for name in ("user", "other")
            )

    def _finish(self, body):
        """Runs a job, and fetches its result whole and redacted."""
        try:
            job = self._user.submit(body)
        except TooLarge as error:
            return {"refused": str(error)}
        job = self._user.wait(job.id, timeout=3000)
        for client in (self._user, self._other):
            client.result(job.id)
        return {"state": job.state, **job.progress.model_dump(exclude_defaults=True)}

    def _run(self, track, kind, rows, response, **metadata):
        objects = MemoryObjects()
        tree = snapshot_catalog(SAMPLE_CATALOG, objects)
        row = {"id": "fm-001", "binding_sha256": load_catalog(tree).cores["fm-001"].row["binding_sha256"]}
        answers = ({**row, "track": track, "attempt": n + 1, "response": response} for n in range(rows))
        body = {
            "kind": kind,
            "catalog": tree.save(),
            "run_metadata": objects.put(
                pretty({**PROSE_RUN, "track": track, "task_ids": ["fm-001"], **metadata})
            ),
            "submissions": objects.put(jsonl(answers)),
        }
        for client in (self._cluster.client, self._user):
            upload_inputs(client, [body], objects, load_settings())
        return self._finish(body)

    def _start_seconds(self):
        """From sending a job of one item to its first being seen begun, and ended; the worst of five."""
        begun, ended = [], []
        for _ in range(5):
            started, job = time.monotonic(), self._other.submit(snippets([TRUE], no_cache=True))
            eventually(lambda job=job: self._other.job(job.id).state != "queued")
            begun.append(time.monotonic() - started)
            self._other.wait(job.id)
            ended.append(time.monotonic() - started)
        return {"small_job_begun_s": round(max(begun), 2), "small_job_ended_s": round(max(ended), 2)}

    def beside_short_items(self):
        job = self._user.submit(snippets(f"theorem t : {n} = {n} := rfl" for n in range(self._items)))
        eventually(lambda: self._user.job(job.id).progress.done > 20)
        return self._start_seconds()

    def beside_endless_items(self):
        job = self._user.submit(snippets(["#eval IO.sleep 590000"] * 4, priority=-100, timeout=600))
        eventually(lambda: self._user.job(job.id).state == "running")
        return self._start_seconds()

    def loud_items(self):
        printing = "#eval IO.println (String.ofList (List.replicate {} 'a'))"
        return self._finish(snippets(printing.format(250_000 + n) for n in range(600)))

    def huge_literal(self):
        macro = 'elab "big" : term => pure (Lean.mkStrLit ("".pushn \'a\' (2 ^ 28)))'
        return self._finish(snippets([f"import Lean\n{macro}\ntheorem t : True := let _ := big; trivial\n"]))

    def huge_print(self):
        return self._finish(snippets(["#eval IO.println (\"\".pushn 'a' (2 ^ 26))"]))

    def cached_items(self):
        return self._finish(snippets([TRUE] * self._items))

    def large_request(self):
        return self._finish(snippets([f"{TRUE}-- {'x' * (self._bytes // self._items - 60)}\n"] * self._items))

    def lean_run_of_long_rows(self):
        return self._run("lean", "grade-lean", 1000, f"sorry -- {'x' * (self._bytes // 1000)}", samples=1000)

    def lean_run_of_many_rows(self):
        return self._run(
            "lean",
            "grade-lean",
            self._items,
            f"sorry -- {'x' * (self._bytes // self._items - 160)}",
            samples=self._items,
        )

    def prose_run(self):
        return self._run(PROSE_RUN["track"], "prose-freeze", 1, "∀ words " * (self._bytes // 10))


CASES = [name for name in vars(Case) if not name.startswith("_")]


@contextmanager
def watching(cluster, worker):
    peaks, over = {"api_mb": 0}, threading.Event()
    api = psutil.Process(cluster.api.process.pid)

    def sample():
        while not over.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                # One that has not yet started its own program shares the API's memory.
                helpers = [child for child in api.children() if child.cmdline() != api.cmdline()]
                size = sum(process.memory_info().rss for process in (api, *helpers))
                peaks["api_mb"] = max(peaks["api_mb"], size // 10**6)

    command = [sys.executable, "-c", WATCH_HEALTH, str(cluster.settings["port"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as health:
        threading.Thread(target=sample, daemon=True).start()
        try:
            yield peaks
        finally:
            over.set()
            health.kill()
        peaks["healthz_ms"] = round(1000 * float(health.stdout.read().split()[-1]))
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    peaks["worker_mb"] = int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--megabytes", type=int, default=60, help="of a run file or a large request")
    options = parser.parse_args()
    for name in options.cases or CASES:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = stack.enter_context(running_postgres()).new_database() if options.postgres else None
            cluster = stack.enter_context(Cluster(folder, url, admin_token="a" * 16, drain_seconds=0))
            worker, case, started = (
                cluster.add_worker(),
                Case(cluster, options.items, options.megabytes),
                time.monotonic(),
            )
            with watching(cluster, worker) as peaks:
                report = getattr(case, name)()
            report["seconds"] = round(time.monotonic() - started)
            if not url:
                report["database_mb"] = sum(file.stat().st_size for file in folder.glob("home/*.db")) // 10**6
            print(name, json.dumps(peaks | report), flush=True)


if __name__ == "__main__":
    main()
