"""Tokens that share one worker, with real Redis, Celery and Lean, on SQLite and on PostgreSQL."""

from contextlib import ExitStack

import pytest

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.client import Client
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import MemoryObjects
from leanref.jobs.remote import upload_inputs
from leanref.settings import load_settings
from services import Cluster, eventually
from support import SAMPLE
from tracks_support import PROSE_RUN

TRUE = "theorem t : True := trivial\n"
ENDLESS = "#eval IO.sleep 500000\n"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def cluster(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    settings = {"parallel": 2, "admin_token": "a" * 16, "sandbox": "bubblewrap"}
    with Cluster(tmp_path_factory.mktemp("cluster"), url, **settings) as running:
        running.add_worker()
        yield running


@pytest.fixture
def user(cluster):
    """Makes a client with a token of its own."""
    with ExitStack() as clients, cluster.store() as store:

        def make(**ceilings):
            secret = store.tokens.create("user", ["submit"], **ceilings)[1]
            return clients.enter_context(Client(cluster.url, secret))

        yield make
    for job in cluster.client.jobs(states=["queued", "running"]):
        cluster.client.cancel(job.id)


def snippets(*sources, **options):
    files = [{"id": f"s{n}", "source": source} for n, source in enumerate(sources)]
    return {"kind": "grade-lean", "snippets": files, **options}


def items(client, body):
    job = client.wait(client.submit(body).id, timeout=100)
    assert job.state == "completed", job
    return client.result(job.id)["items"]


def test_small_jobs_do_not_wait_for_a_large_one_of_another_token_or_their_own(user):
    greedy, modest = user(), user()
    large = greedy.submit(snippets(*["#eval IO.sleep 200\n"] * 2000, priority=100, no_cache=True))
    assert large.priority == 0
    eventually(lambda: greedy.job(large.id).progress.done)
    for client in (modest, greedy):
        assert items(client, snippets(TRUE))[0]["verdict"] == "passed"
    assert greedy.job(large.id).progress.done < 64  # Not even its first chunk is over.


def test_endless_items_make_way_and_get_no_verdict_for_it(user):
    looping, other = user(), user()
    job = looping.submit(snippets(*[ENDLESS] * 4, priority=-100, timeout=600))
    eventually(lambda: looping.job(job.id).state == "running")
    for priority in (0, -100):
        assert items(other, snippets(TRUE, priority=priority, no_cache=True))[0]["verdict"] == "passed"
    job = looping.job(job.id)
    assert (job.state, job.progress.done) == ("running", 0)


@pytest.mark.parametrize("cluster", ["sqlite"], indirect=True)  # The database has no part in it.
def test_an_item_that_made_way_runs_again(user):
    patient, urgent = user(), user()
    job = patient.submit(snippets(*[f"#eval IO.sleep 2000\n{TRUE}"] * 2, priority=-1, no_cache=True))
    eventually(lambda: patient.job(job.id).state == "running")
    items(urgent, snippets(TRUE))
    assert patient.wait(job.id, timeout=100).progress.passed == 2


def test_the_cache_tells_a_token_nothing_of_others_or_of_a_catalog_s_files(cluster, user):
    first, second = user(), user()
    assert [items(client, snippets(TRUE))[0]["cached"] for client in (first, second, first)] == [
        False,
        False,
        True,
    ]
    objects = MemoryObjects()
    tree = snapshot_catalog(SAMPLE, objects)
    binding = load_catalog(tree).cores["fm-004"].row["binding_sha256"]
    row = {"id": "fm-004", "binding_sha256": binding, "track": "lean", "attempt": 1, "response": "sorry"}
    run = {
        "kind": "grade-lean",
        "catalog": tree.save(),
        "run_metadata": objects.put(pretty({**PROSE_RUN, "track": "lean", "task_ids": ["fm-004"]})),
        "submissions": objects.put(jsonl([row])),
    }
    for client in (cluster.client, first):
        upload_inputs(client, [run], objects, load_settings())
    items(first, run)
    namesake = {"kind": "grade-lean", "snippets": [{"id": "fm-004", "source": "def a := 1"}]}
    assert items(second, namesake)[0]["rechecked"] == "not checked before"
    assert items(first, namesake)[0]["rechecked"] == "changed: target, text, the project's files"


def test_a_job_whose_output_passes_its_token_s_ceiling_says_so(user):
    client = user(stored_mb=1)
    loud = "#eval IO.println (String.ofList (List.replicate 250000 'a'))\n"
    job = client.wait(client.submit(snippets(*[loud] * 8)).id, timeout=100)
    assert (job.state, "this token may store 1 MiB" in job.error) == ("errored", True)


def test_an_item_gets_no_more_time_than_its_token_may_have(user):
    [item] = items(user(seconds=0.5), snippets(ENDLESS, timeout=600))
    assert (item["verdict"], item["diagnostics"][-1]["message"]) == ("limit", "timed out after 0.5 seconds")


def test_half_a_character_fails_only_its_own_item(user):
    assert [item["reason"] for item in items(user(), snippets(TRUE, "-- \ud83d"))] == [None, "unreadable"]
