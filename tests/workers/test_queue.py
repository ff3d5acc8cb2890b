"""The queue's guarantees, with real Redis, Celery workers and Lean, on SQLite and on PostgreSQL."""

import json
import signal

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from leanref.broker import Announcer
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from leanref.jobs.remote import upload_inputs
from leanref.settings import load_settings
from services import Cluster, eventually, kill_sandboxes
from support import SAMPLE


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def cluster(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    settings = {"parallel": 1, "lease_seconds": 3, "max_attempts": 3, "log_level": "debug"}
    with Cluster(tmp_path_factory.mktemp("cluster"), url, **settings) as running:
        running.worker = running.add_worker()
        yield running


def job_of(*sources, **options):
    files = [{"id": f"f{n:03}", "source": source} for n, source in enumerate(sources)]
    return {"kind": "check-lean", "files": files, "no_cache": True, **options}


def nap(milliseconds):
    return f"#eval IO.sleep {milliseconds}\ntheorem t : True := trivial\n"


def begun(cluster, body, done=0):
    job = cluster.client.submit(body)

    def under_way():
        now = cluster.client.job(job.id)
        return now.state == "running" and now.progress.done >= done and now

    return eventually(under_way, 120)


def finished(cluster, job):
    job = cluster.client.wait(job.id, timeout=180)
    assert (job.state, job.progress.passed) == ("completed", job.progress.total), job
    return job


def logged(worker, message, job):
    entries = (json.loads(line) for line in worker.log.read_text().splitlines() if line.startswith("{"))
    return [entry for entry in entries if entry["message"] == message and entry.get("job") == job.id]


def metric(cluster, name):
    families = text_string_to_metric_families(httpx.get(f"{cluster.url}/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def test_a_job_reaches_the_worker_through_celery_and_duplicates_change_nothing(cluster):
    job = finished(cluster, cluster.client.submit(job_of(nap(0))))
    eventually(lambda: logged(cluster.worker, "job announced", job))
    announcer = Announcer(load_settings(redis_url=cluster.settings["redis_url"]))
    announcer.queued(job.id, "lean")
    eventually(lambda: len(logged(cluster.worker, "job announced", job)) == 2)
    announcer.close()
    assert len(logged(cluster.worker, "chunk claimed", job)) == 1
    assert cluster.client.job(job.id) == job
    eventually(lambda: cluster.client.readiness().ready)


def test_jobs_run_while_redis_is_down_and_celery_comes_back_with_it(cluster):
    cluster.redis.kill()
    finished(cluster, cluster.client.submit(job_of(nap(0))))
    assert cluster.client.readiness().checks["redis"] != "ok"
    cluster.redis.start()
    eventually(
        lambda: logged(
            cluster.worker, "job announced", finished(cluster, cluster.client.submit(job_of(nap(200))))
        )
    )


def test_urgent_and_plain_jobs_overtake_a_batch_and_cancelling_frees_the_sandbox(cluster):
    client = cluster.client
    batch = client.submit_batch([job_of(*[nap(500)] * 400)])
    eventually(lambda: client.batch(batch.id).progress.done)
    finished(cluster, client.submit(job_of(nap(0))))
    assert client.batch(batch.id).progress.done < 40  # Not even its first chunk is over.
    client.cancel_batch(batch.id)

    endless = begun(cluster, job_of(*[nap(500_000)] * 3))
    objects = MemoryObjects()
    graph = {"kind": "graph-grade", "catalog": snapshot_catalog(SAMPLE, objects).save(), "self_test": True}
    upload_inputs(client, [graph], objects, load_settings())
    assert client.wait(client.submit(graph).id, timeout=60).state == "completed"
    assert client.cancel(endless.id).state == "cancelled"
    finished(cluster, client.submit(job_of(nap(0))))  # There is only one slot.


def test_a_killed_worker_s_finished_items_are_kept(cluster):
    job = begun(cluster, job_of(nap(0), nap(0), nap(2000), nap(2000)), done=2)
    cluster.worker.kill()
    cluster.worker.start()
    finished(cluster, job)
    first, second = (entry["items"] for entry in logged(cluster.worker, "chunk claimed", job))
    assert first == 4
    assert second <= 2


def test_a_large_job_spreads_and_a_frozen_worker_cannot_write_late(cluster):
    other = cluster.add_worker()
    ended = metric(cluster, "leanref_jobs_total")
    job = begun(cluster, job_of(*[nap(200)] * 32))
    eventually(lambda: logged(other, "chunk claimed", job) and logged(cluster.worker, "chunk claimed", job))
    if cluster.settings["database_url"]:  # On SQLite it could freeze holding the one write lock.
        other.process.send_signal(signal.SIGSTOP)
    job = finished(cluster, job)
    other.stop()
    assert cluster.client.job(job.id) == job
    assert metric(cluster, "leanref_jobs_total") == ended + 1


def test_sigterm_drains(cluster):
    lost = metric(cluster, "leanref_lost_leases_total")
    job = begun(cluster, job_of(*[nap(700)] * 8), done=1)
    assert cluster.worker.kill(signal.SIGTERM) == 0
    paused = cluster.client.job(job.id)
    assert job.progress.done < paused.progress.done < 8
    assert paused.waiting_for == "no worker is running"
    cluster.worker.start()
    finished(cluster, job)
    assert metric(cluster, "leanref_lost_leases_total") == lost


def test_a_killed_sandbox_costs_no_verdict(cluster):
    job = begun(cluster, job_of(*[nap(400)] * 6), done=1)
    assert kill_sandboxes(cluster.worker.process.pid)
    finished(cluster, job)


def test_a_job_that_keeps_killing_its_worker_ends_errored(cluster):
    job = cluster.client.submit(job_of(nap(500_000)))
    for attempt in range(1, 4):
        eventually(lambda n=attempt: len(logged(cluster.worker, "chunk claimed", job)) == n, 120)
        cluster.worker.kill()
        cluster.worker.start()
    job = cluster.client.wait(job.id, timeout=120)
    assert (job.state, "died or froze 3 times" in job.error) == ("errored", True)
    finished(cluster, cluster.client.submit(job_of(nap(0))))


def test_a_worker_with_no_sandbox_leaves_lean_to_others_and_the_job_says_so(tmp_path):
    with Cluster(tmp_path) as cluster:
        cluster.add_worker(lean=tmp_path / "no-lean")
        job = cluster.client.wait(cluster.client.submit(job_of(nap(0))).id, timeout=1.5)
        assert job.state == "queued"
        assert "no worker has a working sandbox" in job.waiting_for
        assert cluster.client.readiness().checks["sandbox"] != "ok"
        cluster.add_worker()
        finished(cluster, job)
