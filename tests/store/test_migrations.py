"""A database that release 0.1.0 left in the middle of a job, on SQLite and on PostgreSQL."""

from contextlib import contextmanager

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from leanref.files.hashing import sha256
from leanref.settings import load_settings
from leanref.store import Store
from leanref.store.ceilings import ROW_BYTES, Ceilings
from leanref.store.database import Database
from leanref.store.prune import drop
from queues import claim, passed, result

EMPTY = sha256(b"")
ROWS = {
    "tokens": {"id": "old", "name": "old", "sha256": sha256("secret"), "scopes": ["submit"], "created_at": 1},
    "objects": {"sha256": EMPTY, "size": 0, "created_at": 1, "data": b""},
    "uploads": {"sha256": EMPTY, "owner": "old"},
    "jobs": {
        **{"seq": 1, "id": "a" * 24, "kind": "grade-lean", "state": "running", "lane": "lean", "labels": {}},
        **{"owner": "old", "scope": "submit", "priority": 100, "no_cache": False, "keep": False},
        **{"request_sha256": EMPTY, "inputs_sha256": EMPTY, "total": 2, "done": 1, "created_at": 1},
    },
    "chunks": {"job": 1, "start": 0, "lane": "lean", "rank": -100, "work": [["first", {}], ["second", {}]]},
    "outcomes": {"job": 1, "position": 1, "outcome": {"id": "second", "verdict": "failed", "reason": "∀"}},
}


@contextmanager
def database_at(revision, settings):
    """A connection to a new database that has been migrated only as far as that revision."""
    database, config = Database(settings), Config()
    config.set_main_option("script_location", "leanref.store:migrations")
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
        yield connection
    database.close()


def test_its_job_goes_on_and_its_token_has_no_ceilings(database_url):
    settings = load_settings(database_url=database_url)
    with database_at("0001", settings) as connection:
        for name, row in ROWS.items():
            connection.execute(sa.insert(sa.Table(name, sa.MetaData(), autoload_with=connection)), row)

    with Store(settings) as store:
        assert store.tokens.find("secret").ceilings == Ceilings()
        assert store.tokens.usage("old").stored_bytes == ROW_BYTES
        lease = claim(store)
        assert store.queue.close(lease, passed(lease), {})
        finished = list(store.outcomes.all(lease.job))
        assert finished == [ROWS["outcomes"]["outcome"], {"id": "first", "verdict": "passed"}]
        store.queue.complete(lease, result(bytes(3_000_000), finished))
        assert drop(store, "old").jobs == 1
        assert store.database.file is None or store.database.file.stat().st_size < 1_000_000


def test_only_proofs_without_a_name_are_described_again_and_drafts_stay(database_url):
    settings = load_settings(database_url=database_url)
    with database_at("0006", settings) as connection:
        tables = sa.MetaData()
        tables.reflect(connection)
        for seq, files in {1: [], 2: ["Chosen.lean"]}.items():
            rows = {
                "jobs": {**ROWS["jobs"], "seq": seq, "id": str(seq) * 24},
                "descriptions": {"job": seq, "is_run": False, "files": files, "more_files": 0},
                "drafts": {"job_id": str(seq) * 24, "owner": "old", "updated_at": 1, "value": {"place": seq}},
            }
            for name, row in rows.items():
                connection.execute(sa.insert(tables.tables[name]), row)

    with Store(settings) as store:
        assert {seq: one.files for seq, one in store.descriptions.of([1, 2]).items()} == {2: ["Chosen.lean"]}
        store.drafts.move("1" * 24, "new", lambda drafts: "old")
        assert [store.drafts.of_job(seq * 24) for seq in "12"] == [
            {"new": {"place": 1}},
            {"old": {"place": 2}},
        ]
