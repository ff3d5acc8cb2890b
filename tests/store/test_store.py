"""The store and its queue, on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from leanref.errors import Conflict, Fault, InputError
from leanref.files.hashing import pretty, sha256
from leanref.settings import load_settings
from leanref.store import Store, schema
from leanref.store.ceilings import QueueFull
from leanref.store.jobs import Idempotency, JobFilter
from leanref.store.objects import Damaged, NoSuchObject
from leanref.store.order import Waiting
from leanref.store.prune import prune
from leanref.store.queue import LeaseLost
from leanref.store.records import Lane
from leanref.store.workers import obstacle
from queues import add, claim, finish, new_job, passed, result


def execute(store, statement):
    with store.database.write() as connection:
        connection.execute(statement)


def test_migrations_make_the_schema(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == schema.REVISION


def test_a_database_from_a_later_version_is_refused(store, database_url):
    execute(store, sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Fault, match="newer leanref"):
        Store(load_settings(database_url=database_url))


def test_a_bad_url_is_not_echoed():
    with pytest.raises(InputError, match="LEANREF_DATABASE_URL") as raised:
        Store(load_settings(database_url="mysql://me:hunter2@db/x"))
    assert "hunter2" not in str(raised.value)


def test_a_damaged_object_is_never_returned_and_an_upload_mends_it(store):
    digest = store.objects.put(b"true\0bytes")
    assert store.objects.get(digest) == b"true\0bytes"
    execute(store, sa.update(schema.objects).values(data=b"false"))
    with pytest.raises(Damaged):
        store.objects.get(digest)
    store.objects.put(b"true\0bytes")
    assert store.objects.get(digest) == b"true\0bytes"
    with pytest.raises(NoSuchObject):
        store.objects.get("0" * 64)


def test_the_cache_keeps_values_and_ignores_damage(store):
    value = {"verdict": "failed", "data": "∀ \0"}
    store.cache.put("key", value)
    assert store.cache.get("key") == value
    store.cache.flush()
    assert store.cache.get("key") == value
    execute(store, sa.update(schema.verdicts).values(value='{"verdict":"passed"}'))
    assert store.cache.get("key") is None


def test_one_key_makes_one_job_even_when_raced(store):
    once = Idempotency("me", "key", "body")
    with ThreadPoolExecutor(6) as threads:
        made = list(threads.map(lambda _: store.jobs.add([new_job(), new_job()], idempotency=once), range(6)))
    assert len({tuple(job.id for job in jobs) for jobs in made}) == 1
    assert store.jobs.counts(JobFilter())["queued"] == 2
    with pytest.raises(Conflict):
        store.jobs.add([new_job()], idempotency=Idempotency("me", "key", "other body"))
    assert (
        store.jobs.add([new_job(owner="you")], idempotency=Idempotency("you", "key", "body"))[0].id
        != made[0][0].id
    )


def test_a_refused_batch_leaves_nothing(store):
    add(store, claim=("run-1", "a"))
    add(store, claim=("run-1", "a"))
    with pytest.raises(Conflict, match="run-1"):
        store.jobs.add([new_job(claim=("run-2", "a")), new_job(claim=("run-1", "b"))], batch_id="b")
    with pytest.raises(QueueFull):
        store.jobs.add([new_job(), new_job()], max_queued=3)
    with pytest.raises(NoSuchObject):
        add(store, inputs=frozenset({"0" * 64}))
    assert store.jobs.counts(JobFilter())["queued"] == 2
    assert store.batches.page() == []
    add(store, claim=("run-2", "b"))


def test_filters_and_pages(store):
    jobs = [
        add(store, labels={"parity": str(n % 2), "third": str(n % 3)}, kind=f"k{n % 4}") for n in range(12)
    ]
    store.jobs.cancel(jobs[6])

    def numbers(where, **options):
        return [[job.id for job in jobs].index(job.id) for job in store.jobs.page(where, **options)]

    even = JobFilter(labels=[("parity", "0")])
    assert numbers(even, limit=3) == [10, 8, 6]
    assert numbers(even, cursor=jobs[6].seq) == [4, 2, 0]
    assert numbers(even, cursor=jobs[6].seq, oldest_first=True) == [8, 10]
    assert numbers(JobFilter(labels=[("parity", "0"), ("third", "0")])) == [6, 0]
    assert numbers(JobFilter(states=["queued"], kind="k2")) == [10, 2]
    assert store.jobs.counts(even) == {
        "queued": 5,
        "running": 0,
        "completed": 0,
        "errored": 0,
        "cancelled": 1,
    }
    assert store.jobs.counts(JobFilter()) == {**store.jobs.counts(even), "queued": 11}


def test_the_most_urgent_chunk_goes_first(store):
    slow, first, second = add(store, priority=-10), add(store), add(store)
    add(store, lane=Lane.PLAIN, priority=50)
    assert claim(store, waiting=Waiting(1)) is None
    assert [claim(store).job.id for _ in range(3)] == [first.id, second.id, slow.id]
    assert claim(store) is None


def test_work_goes_only_where_its_environment_is(store):
    job = add(store, environment="mathlib")
    assert obstacle(job, store.workers.live()) == "no worker is running"
    store.workers.beat("w", 60, slots=1, sandbox="docker", environments=["other"])
    assert "leanref env" in obstacle(job, store.workers.live())
    assert claim(store, environments=["other"]) is None
    store.workers.beat("w", 60, slots=1, sandbox="docker", environments=["mathlib"])
    assert obstacle(job, store.workers.live()) is None
    assert claim(store, environments=["mathlib"]).job.id == job.id
    store.workers.beat("w", -1, slots=1)
    assert store.workers.live() == []


def test_racing_workers_do_each_item_once_and_one_assembles(store):
    job = add(store, 300)

    def work(name):
        positions, assembled = [], 0
        while lease := claim(store, name):
            positions += [at for at, _, _ in lease.items]
            if store.queue.close(lease, passed(lease), {}):
                store.queue.complete(lease, result(outcomes=list(store.outcomes.all(job))))
                assembled += 1
        return positions, assembled

    with ThreadPoolExecutor(4) as threads:
        shares = list(threads.map(work, "abcd"))
    assert sorted(at for positions, _ in shares for at in positions) == list(range(300))
    assert sum(assembled for _, assembled in shares) == 1
    job = store.jobs.get(job.id)
    assert (job.state, job.done, job.passed) == ("completed", 300, 300)
    assert sum(period.verdicts["passed"] for period in store.statistics.history()) == 300


def test_finished_items_outlast_a_worker_and_it_cannot_write_late(store):
    job = add(store, 4)
    lost = claim(store, seconds=-1)
    for _ in range(2):
        store.queue.record(lost, passed(lost, 3), {})
    assert store.jobs.get(job.id).done == 3
    assert store.queue.recover(max_attempts=3) == [job.id]
    heir = claim(store)
    assert [name for _, name, _ in heir.items] == ["item3"]
    for late in (
        lambda: store.queue.record(lost, passed(lost), {}),
        lambda: store.queue.close(lost, passed(lost), {}),
        lambda: store.queue.complete(lost, result(b"late")),
        lambda: store.queue.fail(lost, "late"),
        lambda: store.queue.release(lost),
    ):
        with pytest.raises(LeaseLost):
            late()
    assert store.queue.close(heir, passed(heir), {})
    store.queue.complete(heir, result(b"right", list(store.outcomes.all(job))))
    with pytest.raises(LeaseLost):
        store.queue.complete(heir, result(b"twice"))
    job = store.jobs.get(job.id)
    assert (job.result_sha256, job.done) == (sha256(b"right"), 4)


def test_a_crash_while_assembling_is_recovered(store):
    job = add(store, 2)
    lost = claim(store, seconds=-1)
    assert store.queue.close(lost, passed(lost), {})
    store.queue.recover(max_attempts=3)
    heir = claim(store)
    assert heir.items == []
    assert store.queue.close(heir, {}, {})
    assert len(list(store.outcomes.all(job))) == 2


def test_a_heartbeat_keeps_a_lease(store):
    add(store)
    lease = claim(store, seconds=-1)
    store.queue.renew([lease.token], 60)
    assert store.queue.recover(max_attempts=3) == []
    assert store.queue.held([lease.token, "other"]) == {lease.token}


def test_a_job_that_keeps_losing_its_worker_ends(store):
    job = add(store)
    for attempt in range(3):
        assert claim(store, f"victim-{attempt}", seconds=-1).losses == attempt
        store.queue.recover(max_attempts=3)
    job = store.jobs.get(job.id)
    assert job.state == "errored"
    assert "died or froze 3 times" in job.error
    assert "victim-2" in job.error


def test_a_fault_waits_and_a_drain_does_not(store):
    add(store)
    store.queue.release(claim(store))
    lease = claim(store)
    assert lease.faults == 0
    store.queue.release(lease, retry_in=0)
    lease = claim(store)
    assert lease.faults == 1
    store.queue.release(lease, retry_in=60)
    assert claim(store) is None


def test_cancelling_ends_leases_but_never_changes_an_ended_job(store):
    job = add(store, 100)
    lease = claim(store)
    assert store.jobs.cancel(job).state == "cancelled"
    assert store.queue.held([lease.token]) == set()
    assert claim(store) is None
    assert store.jobs.cancel(finish(store)).state == "completed"


def test_any_error_text_can_be_stored(store):
    job = add(store)
    store.queue.fail(claim(store), "a\0b\ud800")
    assert store.jobs.get(job.id).error == "a\\0b\\ud800"


def test_pruning_spares_records_and_unfinished_work(store):
    put = store.objects.put
    shared, old_input, kept_input, stray = put(b"shared"), put(b"old"), put(b"kept"), put(b"stray")
    old = finish(store, b"old result", inputs=frozenset({shared, old_input}), labels={"a": "b"})
    frozen = finish(store, b"frozen", inputs=frozenset({kept_input}), keep=True)
    store.drafts.put(frozen.id, "grader", {"marks": 1})
    queued = add(store, inputs=frozenset({shared}))
    assert prune(store, 1).jobs == 0
    assert prune(store, 0, dry_run=True).objects == 0  # All were uploaded within the hour.

    dry = prune(store, 0, dry_run=True, grace=0)
    assert store.jobs.get(old.id)
    assert prune(store, 0, grace=0) == dry.model_copy(update={"dry_run": False})
    assert dry.jobs == 1
    assert store.jobs.get(old.id) is None
    everything = [shared, old_input, kept_input, stray, old.result_sha256, frozen.result_sha256]
    assert set(store.objects.missing(everything)) == {old_input, stray, old.result_sha256}
    assert store.objects.get(queued.request_sha256) == b"{}"
    assert store.drafts.of_job(frozen.id) == {"grader": {"marks": 1}}
    assert store.jobs.counts(JobFilter())["completed"] == 1


def test_pruning_keeps_a_recent_catalog_whole(store):
    file = store.objects.put(b"theorem")
    tree = store.objects.put(pretty({"files": {"A.lean": file}}))
    store.objects.register_catalog(tree, "me")
    assert prune(store, 1, grace=0).objects == 0
    assert (prune(store, 0, grace=0).objects, store.objects.is_catalog(tree)) == (2, False)


def test_tokens_are_stored_hashed_and_revoked_for_good(store):
    assert not store.tokens.exist()
    token, secret = store.tokens.create("ci", ["upload"])
    with store.database.read() as connection:
        assert secret not in str(connection.execute(sa.select(schema.tokens)).all())
    assert store.tokens.find(secret) == token
    store.tokens.revoke("ci")
    assert store.tokens.find(secret) is None
    assert store.tokens.exist()


def test_drafts_change_one_at_a_time(store):
    job = add(store)
    with ThreadPoolExecutor(4) as threads:
        list(
            threads.map(
                lambda _: store.drafts.update(job.id, "a", lambda all_: all_.get("a", 0) + 1), range(20)
            )
        )
    assert (store.drafts.get(job.id, "a"), store.drafts.get(job.id, "b")) == (20, None)
