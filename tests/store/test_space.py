"""Ceilings on what a token stores, and getting the space back, on SQLite and on PostgreSQL."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from leanref.limits import MIB
from leanref.settings import load_settings
from leanref.store import Store
from leanref.store.ceilings import StorageFull
from leanref.store.database import StoreFull
from leanref.store.jobs import JobFilter
from leanref.store.prune import drop, prune
from leanref.store.space import keep_reserve
from queues import add, claim, finish, passed, result
from support import leanref, leanref_json


def test_uploads_jobs_and_output_all_count_until_they_are_pruned(store):
    owner = store.tokens.create("t", ["submit"], stored_mb=1)[0].id
    for _ in range(3):  # The same bytes count once.
        store.objects.upload([bytes(400_000)], owner)
    finish(store, bytes(300_000), owner=owner)
    assert 700_000 < store.tokens.usage(owner).stored_bytes < 705_000
    with pytest.raises(StorageFull, match="may store 1 MiB"):
        store.objects.upload([b"small", bytes(400_001)], owner)
    with pytest.raises(StorageFull):
        add(store, request=bytes(400_000), owner=owner)
    job, lease = add(store, owner=owner), claim(store)
    with pytest.raises(StorageFull):
        store.queue.record(lease, {0: {"id": "item0", "data": "x" * 400_000}}, {})
    store.jobs.cancel(job)
    prune(store, 0, grace=0)
    assert store.tokens.usage(owner).stored_bytes == 0


def test_dropping_a_token_spares_its_records_and_all_that_others_need(store):
    own, in_record, used, also_sent = store.objects.upload([b"1", b"2", b"3", b"4"], "bad")
    stray = store.objects.upload([b"4", b"5"], "good")[1]
    plain = finish(store, b"plain", owner="bad", request=b"bad's")
    record = finish(store, b"record", owner="bad", keep=True, inputs=frozenset({in_record}))
    kept = finish(store, b"kept", owner="good", inputs=frozenset({used}))
    queued = add(store, owner="bad")
    for key in ("bad key", "key"):
        store.cache.put(key, {"verdict": "passed"})
    store.cache.flush()

    dry = drop(store, "bad", dry_run=True)
    assert store.jobs.get(queued.id).state == "queued"
    assert drop(store, "bad") == dry.model_copy(update={"dry_run": False})
    assert {job.id for job in store.jobs.page(JobFilter())} == {record.id, kept.id}
    gone = {own, plain.request_sha256, plain.result_sha256}
    assert set(store.objects.missing({*gone, in_record, used, also_sent, stray, kept.result_sha256})) == gone
    assert [bool(store.cache.get(key)) for key in ("bad key", "key")] == [False, True]
    assert drop(store, "bad", records=True).jobs == 1
    assert store.objects.missing([in_record]) == [in_record]
    assert (store.tokens.usage("bad").stored_bytes, sum(store.jobs.counts(JobFilter()).values())) == (0, 1)


@pytest.fixture(params=["sqlite", "postgresql"])
def on_small_disk(request, small_disk):
    """The settings of a database there."""
    if request.param == "sqlite":
        yield load_settings(home=small_disk)
        return
    server = request.getfixturevalue("postgres")
    shutil.chown(small_disk, **server.user)
    server.execute(f"CREATE TABLESPACE small LOCATION '{small_disk}'")
    # After analysing its catalogs, PostgreSQL lets nobody connect until it can write a file of its own.
    server.execute("ALTER SYSTEM SET autovacuum = off")
    server.execute("SELECT pg_reload_conf()")
    url = server.new_database("TABLESPACE small")
    yield load_settings(home=small_disk, database_url=url)
    server.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
    server.execute("DROP TABLESPACE small")


def fill_up(folder):
    filler = Path(folder, "filler")
    with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
        for _ in range(10_000):
            file.write(bytes(4096))
    assert shutil.disk_usage(folder).free == 0
    return filler


def test_a_full_disk_is_named_and_corrupts_nothing(on_small_disk):
    with Store(on_small_disk) as store:
        before, running, lease = finish(store, b"before"), add(store), claim(store)
        filler, large = fill_up(on_small_disk.home), os.urandom(2_000_000)
        with pytest.raises(StoreFull, match="is full"):
            add(store, request=large)
        with pytest.raises(StoreFull, match="is full"):
            store.queue.complete(lease, result(large))
        assert store.objects.get(before.result_sha256) == b"before"
        assert store.jobs.get(running.id).state == "running"

        filler.unlink()
        store.queue.complete(lease, result(large))
        assert store.objects.get(store.jobs.get(running.id).result_sha256) == large
        assert sum(store.jobs.counts(JobFilter()).values()) == 2
        if store.database.file:
            with store.database.read() as connection:
                assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_on_a_full_disk_a_token_can_be_revoked_and_its_space_had_back(on_small_disk):
    disk, url = on_small_disk.home, on_small_disk.database_url
    with Store(on_small_disk) as store:
        keep_reserve(store.database)
        kept = finish(store, b"kept")
        token, secret = store.tokens.create("careless", ["submit"])
        add(store, 100, owner=token.id)
        store.queue.record(lease := claim(store), passed(lease), {})
        free = shutil.disk_usage(disk).free
        with pytest.raises(StoreFull):
            while True:
                store.objects.upload([os.urandom(size) for size in (300_000, *[1500] * 200)], token.id)
        fill_up(disk)
    filler = fill_up(disk)  # Closing the database may have freed some.
    env = {"LEANREF_HOME": disk, "LEANREF_DATABASE_URL": url.get_secret_value() if url else ""}
    leanref("token", "revoke", "careless", env=env, code=0)
    assert leanref_json("token", "drop", "careless", env=env, code=0)["bytes"] > 3 * MIB
    assert shutil.disk_usage(disk).free + filler.stat().st_size > free - 3 * MIB
    with Store(on_small_disk) as store:
        assert (store.tokens.find(secret), store.objects.get(kept.result_sha256)) == (None, b"kept")
        assert finish(store, os.urandom(MIB)).state == "completed"
