"""What one token may ask of the API, and why its jobs wait, on SQLite and on PostgreSQL."""

import gzip
import io
import tarfile

import pytest
import sqlalchemy as sa

from leanref.store import schema
from queues import claim, serving
from services import eventually
from support import leanref, leanref_json


@pytest.fixture
def api(home, database_url):
    with serving(home, database_url=database_url, max_queued_jobs=4) as client:
        yield client


def token(api, scope="submit", **ceilings):
    return {"Authorization": api.store.tokens.create("test", [scope], **ceilings)[1]}


def submit(api, headers, count=1, **options):
    snippets = [{"id": str(n), "source": "def a := 1"} for n in range(count)]
    return api.post("/v1/jobs", json={"kind": "grade-lean", "snippets": snippets, **options}, headers=headers)


def test_each_ceiling_binds_only_its_own_token(api):
    usual, small = token(api), token(api, priority=5, queued_items=10, stored_mb=1, seconds=7)
    asking = (usual, small, token(api, "upload"))
    jobs = [submit(api, one, priority=50).json() for one in asking]
    assert [job["priority"] for job in jobs] == [0, 5, 50]
    assert [api.store.jobs.get(job["id"]).max_seconds for job in jobs] == [3600, 7, 3600]
    batch = {"priority": 9, "jobs": [{"kind": "grade-lean", "snippets": [{"id": "a", "source": ""}]}]}
    [in_batch] = api.post("/v1/batches", json=batch, headers=usual).json()["job_ids"]
    assert api.store.jobs.get(in_batch).priority == 0

    assert [submit(api, small, count).status_code for count in (11, 10, 9)] == [413, 429, 202]
    assert [submit(api, usual).status_code for _ in range(3)] == [202, 202, 429]
    assert submit(api, token(api)).status_code == 202

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        (member := tarfile.TarInfo("zeros")).size = 2_000_000
        archive.addfile(member, io.BytesIO(bytes(member.size)))
    bomb = gzip.compress(buffer.getvalue())
    refused = api.post("/v1/objects/bulk", content=bomb, headers=small)
    assert (refused.status_code, "may store 1 MiB" in refused.text) == (413, True)
    assert api.post("/v1/objects/bulk", content=bomb, headers=usual).status_code == 201


def test_a_job_says_what_it_waits_for_and_answers_to_the_start_of_its_id(api):
    mine, other = token(api), token(api)
    api.store.workers.beat("w", 600, slots=1, sandbox="docker")
    jobs = [
        submit(api, who, priority=p).json()["id"]
        for who, p in ((mine, 0), (mine, 0), (other, 0), (other, -1))
    ]
    claim(api.store)

    def reason(job_id):
        return api.get(f"/v1/jobs/{job_id[:8]}", headers=mine).json()["waiting_for"]

    eventually(lambda: reason(jobs[-1]))
    assert list(map(reason, jobs)) == [
        None,
        "its turn: the slots are busy with its own token's other jobs",
        "its turn: the slots are busy, and are shared with other tokens",
        "jobs of a higher priority go first",
    ]
    api.cookies.set("leanref_token", mine["Authorization"])
    assert jobs[3] in api.get(f"/ui/jobs/{jobs[3][:8]}").text
    assert api.get(f"/v1/jobs/{jobs[0][:7]}", headers=mine).status_code == 404
    with api.store.database.write() as connection:
        connection.execute(sa.update(schema.jobs).filter_by(id=jobs[1]), {"id": jobs[0][:8] + "0" * 16})
    assert api.post(f"/v1/jobs/{jobs[0][:8]}/cancel", headers=mine).status_code == 409
    assert api.post(f"/v1/jobs/{jobs[0][:20]}/cancel", headers=mine).json()["id"] == jobs[0]


def test_the_commands_set_and_show_ceilings():
    leanref("token", "create", "ci", "--scope", "submit", "--max-seconds", "30", code=0)
    leanref("token", "limit", "ci", "--max-priority", "10", code=0)
    [listed] = leanref_json("token", "list")
    assert listed["ceilings"] == {"priority": 10, "seconds": 30, "queued_items": 10**6, "stored_mb": 20_480}
