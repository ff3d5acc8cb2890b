"""How status reads and listings slow down as jobs pile up.

    python benchmarks/status.py [--database postgresql] [--jobs 100000] [--pollers 50]

It starts two real APIs, one on 1,000 stored jobs and one on many, and polls them in alternate rounds, so
that a busy machine troubles both alike. Each poller asks again as soon as it has its answer.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from leanref.store import schema
from leanref.store.database import slices
from leanref.store.records import Lane, NewJob, NewResult, new_id
from services import Cluster, running_postgres

BASELINE = 1000
KINDS = ("check-lean", "grade-lean", "graph-grade", "prose-freeze")


def fill(store, count):
    """Copies of one real finished job, with their own ids, kinds and labels."""
    summary = {"total": 12, "passed": 11, "failed": 1}
    result = NewResult({"result.json": b"{}", "execution.json": b"[]"}, "result.json", summary, [])
    model = vars(store.jobs.add_finished(NewJob("check-lean", Lane.LEAN, b"{}", [], "local"), result, 1))
    jobs = [
        model | {"seq": n, "id": new_id(), "kind": KINDS[n % 4], "labels": {"branch": f"b{n % 10}"}}
        for n in range(2, count + 1)
    ]
    with store.database.write() as connection:
        for piece in slices(jobs, 5000):
            connection.execute(sa.insert(schema.jobs), piece)
            labels = [{"key": "branch", "value": job["labels"]["branch"], "job": job["seq"]} for job in piece]
            connection.execute(sa.insert(schema.labels), labels)
        store.counters.bump(connection, {"stored completed": len(jobs)})
        if not store.database.file:
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have by now.
    return [job["id"] for job in jobs], store.tokens.create("poller", ["read"])[1]


def requests(ids):
    def listing():
        cursor = f"cursor={random.randrange(600, len(ids))}"
        return "/v1/jobs?" + random.choice(
            ["", cursor, "state=completed", "kind=grade-lean", "label=branch%3Db3"]
        )

    return {
        "status": lambda: f"/v1/jobs/{random.choice(ids)}",
        "listing": listing,
        "counts": lambda: "/v1/counts",
    }


async def poll(port, token, path, until, times):
    # Bare sockets, because an HTTP library would use more of the machine than the API does.
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (started := time.perf_counter()) < until:
        writer.write(
            f"GET {path()} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
        times.append(time.perf_counter() - started)
    writer.close()


async def round_of(port, token, path, pollers, seconds):
    times, until = [], time.perf_counter() + seconds
    await asyncio.gather(*(poll(port, token, path, until, times) for _ in range(pollers)))
    return times, time.perf_counter() - until + seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--pollers", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    random.seed(0)
    times, elapsed = defaultdict(list), defaultdict(float)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = options.database == "postgresql" and stack.enter_context(running_postgres())
        targets = {}
        for size in (BASELINE, options.jobs):
            url = postgres.new_database() if postgres else None
            cluster = stack.enter_context(Cluster(folder / str(size), url))
            with cluster.store() as store:
                ids, token = fill(store, size)
            targets[size] = (cluster.settings["port"], token, requests(ids))
        for number in range(options.rounds + 1):
            for name in requests([]):
                for size, (port, token, paths) in targets.items():
                    taken, seconds = asyncio.run(
                        round_of(port, token, paths[name], options.pollers, options.seconds)
                    )
                    if number:  # The first round warms up.
                        times[name, size] += taken
                        elapsed[name, size] += seconds
    print("| Request | Stored jobs | Requests a second | Median, ms | 95th percentile, ms | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    p95 = {key: statistics.quantiles(taken, n=20)[-1] for key, taken in times.items()}
    for (name, size), taken in times.items():
        rate, median = len(taken) / elapsed[name, size], statistics.median(taken)
        figures = f"{rate:,.0f} | {median * 1000:.0f} | {p95[name, size] * 1000:.0f}"
        print(f"| {name} | {size:,} | {figures} | {p95[name, size] / p95[name, BASELINE]:.2f} |")


if __name__ == "__main__":
    main()
