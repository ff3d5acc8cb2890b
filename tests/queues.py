"""A store and an API with no worker: tests take jobs through the queue by hand."""

from contextlib import contextmanager

from fastapi.testclient import TestClient

from leanref.settings import load_settings
from leanref.store.records import Lane, NewJob, NewResult
from leanref_service.app import create_app


@contextmanager
def serving(home, **settings):
    """The API alone, in this process, with no Redis and no worker."""
    app = create_app(load_settings(home=home, redis_url=f"unix://{home}/no-redis", **settings))
    with TestClient(app, base_url="http://127.0.0.1") as client:
        client.store = app.state.service.store
        yield client


def new_job(items=1, **fields):
    usual = {"kind": "check-lean", "lane": Lane.LEAN, "request": b"{}", "owner": "me"}
    return NewJob(items=[(f"item{n}", {"n": n}) for n in range(items)], **{**usual, **fields})


def add(store, items=1, **fields):
    return store.jobs.add([new_job(items, **fields)])[0]


def claim(store, worker="w", seconds=60, environments=(), waiting=None):
    return store.queue.claim(worker, Lane.LEAN, environments, seconds, waiting)


def passed(lease, count=None):
    return {at: {"id": name, "verdict": "passed"} for at, name, _ in lease.items[:count]}


def result(data=b"{}", outcomes=(), **fields):
    return NewResult({"result.json": data}, "result.json", {}, outcomes, **fields)


def finish(store, data=b"{}", **fields):
    job = add(store, **fields)
    lease = claim(store)
    store.queue.complete(lease, result(data, list(passed(lease).values())))
    return store.jobs.get(job.id)
