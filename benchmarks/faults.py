"""Sends mixed jobs through a real service while its parts are killed, and compares them with a calm run.

    python benchmarks/faults.py [--jobs 1000] [--items 100000] [--sandbox docker]

It starts PostgreSQL, Redis, the API and two workers on loopback, with a cache folder of their own, and
harms nothing else. Three tokens send the jobs. It exits with 1 if a job is lost, stuck or finished twice, or
if a result's hash differs from the calm run's.
"""

import argparse
import json
import logging
import random
import secrets
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import cycle
from pathlib import Path

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.client import Client
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import MemoryObjects
from leanref.jobs.remote import upload_inputs
from leanref.resources import SAMPLE_CATALOG
from leanref.settings import load_settings
from services import Cluster, kill_item_process, kill_sandboxes, running_postgres
from tracks_support import PROSE_RUN

LEASE_SECONDS = 5
ADMIN_TOKEN = secrets.token_hex()
LARGE_JOB = 2000
DISTINCT_TEXTS = 200
PROOFS = ("by omega", "by simp", "sorry", "by rfl_misspelt", "by omega")
RUN = {**PROSE_RUN, "task_ids": ["fm-001"]}


def workload(count, items, objects):
    tree = snapshot_catalog(SAMPLE_CATALOG, objects)
    catalog, binding = tree.save(), load_catalog(tree).cores["fm-001"].row["binding_sha256"]

    def theorem(n, proof):
        return f"theorem t (a : Nat) : a < a + {n + 1} := {proof}\n"

    def body(n):
        if n % 100 == 1:
            return {"kind": "check-lean", "catalog": catalog, "only": ["fm-010"]}
        if n % 10 == 2:
            return {"kind": "graph-grade", "catalog": catalog, "self_test": True}
        if n % 10 == 3:
            row = {"id": "fm-001", "binding_sha256": binding, "track": RUN["track"], "attempt": 1}
            return {
                "kind": "prose-freeze",
                "catalog": catalog,
                "run_metadata": objects.put(pretty({**RUN, "run_id": f"run-{n}"})),
                "submissions": objects.put(jsonl([{**row, "response": f"Answer {n}."}])),
            }
        if n % 10 in (4, 5):
            return {
                "kind": "grade-lean",
                "target": theorem(n, "sorry"),
                "solution": theorem(n, PROOFS[n // 10 % 5]),
            }
        size = 24 if n % 100 == 0 else 1
        files = [{"id": f"f{k}", "source": theorem(n + k, PROOFS[(n // 3 + k) % 5])} for k in range(size)]
        return {"kind": "check-lean", "files": files}

    bodies = [body(n) | {"no_cache": True} for n in range(count)]
    # Large jobs make up the number of items. They repeat a few texts, so the cache answers most.
    lacking = items - sum(len(one.get("files", "1")) for one in bodies)
    starts = range(0, lacking, LARGE_JOB)
    for number, start in reversed(list(enumerate(starts))):
        texts = (n * 7 % DISTINCT_TEXTS for n in range(start, min(start + LARGE_JOB, lacking)))
        pairs = [
            {"id": f"p{k}", "target": theorem(n, "sorry"), "source": theorem(n, PROOFS[n % 5])}
            for k, n in enumerate(texts)
        ]
        bodies.insert(number * count // len(starts), {"kind": "grade-lean", "pairs": pairs})
    return bodies


def own_cache(folder):
    """A cache folder that may be damaged. It shares the installed Lean, and copies the built drivers."""
    usual = load_settings().cache
    folder.mkdir(parents=True)
    for name in ("programs", "elan"):
        if (usual / name).exists():
            (folder / name).symlink_to(usual / name)
    if (usual / "drivers").exists():
        shutil.copytree(usual / "drivers", folder / "drivers")
    return folder


def damage(file):
    """Cuts it short, or changes one byte."""
    with suppress(OSError, ValueError):
        data = bytearray(file.read_bytes())
        data[at := random.randrange(len(data))] ^= 0xFF
        file.write_bytes(random.choice([data, data[:at]]))
        return 1
    return 0


class Storm:
    """Each public method is one fault, and leaves its victim running again."""

    def __init__(self, cluster, postgres, workers):
        self._cluster, self._postgres, self._workers = cluster, postgres, workers
        self.struck = Counter()

    def _restart(self, program, number=signal.SIGKILL):
        program.kill(number)
        time.sleep(random.uniform(0, 1))
        program.start()

    def kill_worker(self):
        self._restart(random.choice(self._workers))

    def drain_worker(self):
        self._restart(random.choice(self._workers), signal.SIGTERM)

    def freeze_worker(self):
        """It comes back after its leases have gone to the other."""
        process = random.choice(self._workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 2)
        process.send_signal(signal.SIGCONT)

    def kill_api(self):
        self._restart(self._cluster.api)

    def flush_redis(self):
        with redis.Redis("127.0.0.1", self._cluster.redis_port) as connection:
            connection.flushall()

    def restart_redis(self):
        self._restart(self._cluster.redis)

    def restart_postgresql(self):
        self._postgres.crash()
        self._postgres.start()

    def kill_sandboxes(self):
        self.struck["sandboxes"] += sum(kill_sandboxes(worker.process.pid) for worker in self._workers)

    def kill_item_processes(self):
        deadline, enough = time.monotonic() + 4, self.struck["item processes"] + 4
        while self.struck["item processes"] < enough and time.monotonic() < deadline:
            self.struck["item processes"] += kill_item_process(random.choice(self._workers).process.pid)

    def damage_builds(self):
        files = [file for file in self._cluster.settings["cache"].glob("modules/*/*") if file.is_file()]
        self.struck["cache files"] += sum(map(damage, random.sample(files, len(files) // 2)))

    def damage_verdicts(self):
        """Some cached failures become passes, as far as their text goes."""
        change = "UPDATE verdicts SET value = replace(value, '\"failed\"', '\"passed\"')"
        some = "WHERE value LIKE '%\"failed\"%' AND random() < 0.1"
        database = self._cluster.settings["database_url"].rpartition("/")[2]
        self.struck["cached verdicts"] += self._postgres.execute(f"{change} {some}", database).rowcount


FAULTS = [name for name in vars(Storm) if not name.startswith("_")]


def drive(cluster, tokens, bodies, objects, patience, progress):
    """Submits with a bounded number unfinished, so that faults meet submissions as well as work."""
    with ExitStack() as stack:
        clients = [stack.enter_context(Client(cluster.url, token, patience=300)) for token in tokens]
        upload_inputs(clients[0], bodies, objects, load_settings())

        def one(client, body):
            job = client.wait(client.submit(body).id, timeout=patience)
            progress.append(job)
            return job

        with ThreadPoolExecutor(16) as threads:
            return list(threads.map(one, cycle(clients), bodies))


def feed_matches(client, job):
    """Whether the items route gives each of the result's items once."""
    fed, final = (
        sorted((item["id"], item["verdict"]) for item in items)
        for items in (client.items(job.id), client.result(job.id)["items"])
    )
    return fed == final


def run(folder, postgres, bodies, objects, options, stormy):
    settings = {"sandbox": options.sandbox, "parallel": 1, "lease_seconds": LEASE_SECONDS, "drain_seconds": 2}
    settings |= {"admin_token": ADMIN_TOKEN, "cache": own_cache(folder / "cache")}
    faults, progress = Counter(), []
    with Cluster(folder, postgres.new_database(), **settings) as cluster, ThreadPoolExecutor(1) as thread:
        storm = Storm(cluster, postgres, [cluster.add_worker(), cluster.add_worker()])
        with cluster.store() as store:
            tokens = [store.tokens.create(name, ["upload"])[1] for name in "abc"]
        started = time.monotonic()
        driving = thread.submit(drive, cluster, tokens, bodies, objects, options.patience, progress)
        plan = [name for _ in range(options.rounds * stormy) for name in random.sample(FAULTS, len(FAULTS))]
        for number, name in enumerate(plan):
            # Spread over the jobs rather than over time, so that a faster machine meets as many.
            while len(progress) < len(bodies) * 0.9 * number / len(plan) and not driving.done():
                time.sleep(0.05)
            if not driving.done():
                with suppress(redis.ConnectionError):
                    getattr(storm, name)()
                    faults[name] += 1
        first_seen = driving.result()
        seconds = time.monotonic() - started
        cluster.await_api()
        time.sleep(LEASE_SECONDS * stormy)  # Time for a late worker to do harm, if it could.
        stored = {job.id: job for job in cluster.client.jobs()}
        for job in stored.values():
            cluster.client.files(job)  # Verifies each against its hash.
        in_lean = [job for job in first_seen if job.kind.endswith("-lean")]
        misreported = sum(
            not feed_matches(cluster.client, job) for job in in_lean if job.state == "completed"
        )
        totals = Counter()
        metrics = httpx.get(f"{cluster.url}/metrics", headers={"Authorization": f"Bearer {ADMIN_TOKEN}"})
        for family in text_string_to_metric_families(metrics.text):
            for sample in family.samples:
                totals[sample.name] += int(sample.value)
    report = {
        "seconds": round(seconds),
        "faults": dict(faults),
        "struck": dict(storm.struck),
        "leases_recovered": totals["leanref_lost_leases_total"],
        "chunks_retried": totals["leanref_retries_total"],
        "items": sum(job.progress.total for job in first_seen),
        "items_that_ran_lean": sum(job.progress.total - job.progress.cached for job in in_lean),
        "lost": sum(job.id not in stored for job in first_seen),
        "duplicated": len(stored.keys() - {job.id for job in first_seen}),
        "stuck": sum(not job.finished for job in first_seen),
        "not_completed": sum(job.finished and job.state != "completed" for job in first_seen),
        "changed_after_ending": sum(job.finished and job != stored.get(job.id) for job in first_seen),
        # The counter goes up in the transaction that ends a job.
        "finished_twice": totals["leanref_jobs_total"] - sum(job.finished for job in stored.values()),
        "feed_unlike_result": misreported,
        "without_verdict": sum(job.progress.error + job.progress.limit for job in first_seen),
    }
    return first_seen, report


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--items", type=int, default=0, help="add large jobs, up to this many items in all")
    parser.add_argument("--rounds", type=int, default=5, help="how often each fault strikes")
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patience", type=float, default=300, help="seconds after which a job is stuck")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the logs")
    options = parser.parse_args()
    random.seed(options.seed)
    logging.getLogger("leanref.client").setLevel(logging.ERROR)  # Its retries are the point.
    objects = MemoryObjects()
    bodies = workload(options.jobs, options.items, objects)
    with tempfile.TemporaryDirectory() as name, running_postgres() as postgres:
        folder = options.keep or Path(name)
        calm, calm_report = run(folder / "calm", postgres, bodies, objects, options, stormy=False)
        stormy, report = run(folder / "stormy", postgres, bodies, objects, options, stormy=True)
    differing = [
        n for n, (a, b) in enumerate(zip(calm, stormy, strict=True)) if a.result_sha256 != b.result_sha256
    ]
    for n in differing[:5]:
        print(f"job {n}:\n  calm   {calm[n]!r}\n  stormy {stormy[n]!r}", file=sys.stderr)
    report["different_hash"] = len(differing)
    kinds = Counter(body["kind"] for body in bodies)
    print(json.dumps({"jobs": kinds, "calm": calm_report, "stormy": report}, indent=2))
    harms = list(report)[list(report).index("lost") :]
    return int(any(one.get(harm) for harm in harms for one in (calm_report, report)))


if __name__ == "__main__":
    sys.exit(main())
