"""The API alone. Redis is down and there is no worker, which must not stop it accepting jobs."""

import io
import json
import re
import stat
import tarfile
import threading
import zipfile

import pytest

from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.hashing import pretty, sha256
from leanref.files.tree import MemoryObjects, list_files
from leanref.logs import JsonFormatter
from leanref.store.records import Lane, NewResult
from queues import serving
from support import SAMPLE, leanref

JOB = {"kind": "check-lean", "files": [{"id": "a", "source": "example : 𝓝 = 1 := rfl -- \u2028\n"}]}
SNIPPET = {"kind": "grade-lean", "snippets": [{"id": "a", "source": "def a := 1"}]}
SCOPES = ("read", "submit", "upload", "grade", "admin")
GOLD = "the gold answer"


@pytest.fixture
def api(home):
    with serving(
        home, max_request_mb=8, max_catalog_mb=2, max_catalog_files=100, max_queued_jobs=40
    ) as client:
        yield client


def bearer(api, scope):
    return {"Authorization": f"Bearer {api.store.tokens.create(scope, [scope])[1]}"}


def complete_next(api):
    """Ends the next Lean job with a result that holds a gold answer."""
    item = {"id": "a", "verdict": "failed", "reason": "compile-error", "axioms": []}
    details = {"id": "a", "cached": False, "diagnostics": [{"severity": "error", "message": GOLD}]}
    files = {"result.json": pretty({"items": [item]}), "execution.json": pretty({"items": [details]})}
    lease = api.store.queue.claim("worker", Lane.LEAN, (), 60)
    api.store.queue.complete(lease, NewResult(files, "result.json", {"failed": 1}, [item]))
    return api.store.jobs.get(lease.job.id)


def tar_of(files, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type, member.linkname, data = tarfile.SYMTYPE, data, b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFLNK if isinstance(data, str) else stat.S_IFREG) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def sample_files(prefix=""):
    return {prefix + path: (SAMPLE / path).read_bytes() for path in list_files(SAMPLE)}


def test_a_job_is_recorded_while_redis_is_down_and_says_why_it_waits(api):
    reply = api.post("/v1/jobs", json=JOB)
    assert reply.status_code == 202
    job = api.get(reply.headers["Location"]).json()
    assert (job["id"], job["state"], job["waiting_for"]) == (
        reply.json()["id"],
        "queued",
        "no worker is running",
    )
    assert api.get(f"/v1/jobs/{job['id']}/result").status_code == 409
    ready = api.get("/readyz")
    assert ready.status_code == 503
    assert {part for part, state in ready.json()["checks"].items() if state != "ok"} == {"redis", "workers"}


def test_idempotency_keys(api):
    key = {"Idempotency-Key": "k"}
    first, second = (api.post("/v1/jobs", json=JOB, headers=key).json()["id"] for _ in range(2))
    assert first == second
    assert api.post("/v1/jobs", json=SNIPPET, headers=key).status_code == 409
    batches = [
        api.post("/v1/batches", json={"jobs": [JOB] * 2}, headers={"Idempotency-Key": "b"}) for _ in "ab"
    ]
    assert batches[0].json() == batches[1].json()
    assert api.get("/v1/counts").json()["queued"] == 3


def test_a_batch_has_low_priority_and_is_refused_whole(api):
    accepted = api.post(
        "/v1/batches", json={"jobs": [JOB, {**JOB, "priority": 3}], "labels": {"a": "b"}}
    ).json()
    jobs = api.get("/v1/jobs", params={"batch_id": accepted["id"], "order": "oldest"}).json()["jobs"]
    assert [(job["priority"], job["labels"]) for job in jobs] == [(-10, {"a": "b"}), (3, {"a": "b"})]
    bad = {"jobs": [JOB, {"kind": "nope"}, {"kind": "check-lean", "catalog": "0" * 64}]}
    refused = api.post("/v1/batches", content=json.dumps(bad, indent=1))
    assert (refused.status_code, refused.headers["content-type"]) == (422, "application/problem+json")
    assert len({problem["line"] for problem in refused.json()["problems"]}) == 2
    assert api.post(f"/v1/batches/{accepted['id']}/cancel").json()["counts"]["cancelled"] == 2
    assert sum(api.get("/v1/counts").json().values()) == 2


def test_a_full_queue_says_when_to_come_back(api):
    assert api.post("/v1/batches", json={"jobs": [JOB] * 40}).status_code == 202
    refused = api.post("/v1/jobs", json=JOB)
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    complete_next(api)
    assert api.post("/v1/jobs", json=JOB).status_code == 202


def test_paging_is_not_upset_by_new_jobs(api):
    ids = [api.post("/v1/jobs", json={**JOB, "labels": {"set": "x=y é"}}).json()["id"] for _ in range(5)]
    seen, query = [], {"limit": 2, "label": "set=x=y é"}
    while query.get("cursor", True):
        page = api.get("/v1/jobs", params=query).json()
        seen += [job["id"] for job in page["jobs"]]
        query["cursor"] = page["next_cursor"]
        api.post("/v1/jobs", json={**JOB, "labels": {"set": "x=y é"}})
    assert seen == ids[::-1]


def test_etag_and_wait(api):
    path = api.post("/v1/jobs", json=JOB).headers["Location"]
    known = {"If-None-Match": api.get(path).headers["ETag"]}
    assert api.get(path, headers=known).status_code == 304
    assert api.get(path, headers=known, params={"wait": 0.1}).status_code == 304
    threading.Timer(0.2, complete_next, [api]).start()
    assert api.get(path, params={"wait": 600, "until": "finished"}).json()["state"] == "completed"
    assert api.get(path, headers=known, params={"wait": 600}).status_code == 200


def test_a_retry_is_a_new_job(api):
    old = api.post("/v1/jobs", json=JOB).json()["id"]
    assert api.post(f"/v1/jobs/{old}/retry").status_code == 409
    api.post(f"/v1/jobs/{old}/cancel")
    new = api.post(f"/v1/jobs/{old}/retry").json()
    assert (new["state"], new["labels"]) == ("queued", {"retry_of": old})
    assert api.get(f"/v1/jobs/{old}").json()["state"] == "cancelled"


def test_metrics(api):
    for _ in range(3):
        api.post("/v1/jobs", json=JOB)
    complete_next(api)
    text = api.get("/metrics").text
    assert 'leanref_queue_depth{lane="lean"} 2.0' in text
    assert 'leanref_verdicts_total{kind="check-lean",verdict="failed"} 1.0' in text
    assert 'leanref_job_duration_seconds_count{kind="check-lean"} 1.0' in text
    assert 'leanref_cache_hits_total{kind="check-lean"} 0.0' in text
    assert float(re.search(r'oldest_queued_age_seconds{lane="lean"} (\S+)', text)[1]) > 0


def test_logs_name_jobs_and_hold_no_secrets(api, caplog):
    caplog.set_level("DEBUG", "leanref_service")
    headers = bearer(api, "upload")
    job = api.post("/v1/jobs", json=JOB, headers=headers).json()
    entries = [json.loads(JsonFormatter().format(record)) for record in caplog.records]
    assert any(entry.get("job") == job["id"] for entry in entries)
    record = caplog.records[0]
    record.msg, record.args = f"redis://:p@ss@redis/0 {headers['Authorization']}", ()
    assert json.loads(JsonFormatter().format(record))["message"] == "redis://***@redis/0 Bearer ***"


ANYONE = {None, *SCOPES}
READ, SUBMIT, SEES_GOLD = set(SCOPES), set(SCOPES) - {"read"}, {"upload", "grade", "admin"}
# Who gets past each route's guard. The job, the batch and the run are someone else's.
ALLOWED = {
    "GET /healthz": ANYONE,
    "GET /v1/keys": ANYONE,
    "GET /readyz": ANYONE,
    "GET /health": ANYONE,
    "GET /metrics": READ,
    "GET /v1/workers": READ,
    "GET /v1/environments": READ,
    "GET /v1/counts": READ,
    "GET /v1/jobs": READ,
    "GET /v1/jobs/{job_id}": READ,
    "GET /v1/jobs/{job_id}/items": READ,
    "GET /v1/jobs/{job_id}/result": READ,
    "GET /v1/batches": READ,
    "GET /v1/batches/{batch_id}": READ,
    "GET /v1/catalogs/{sha256}": READ,
    "GET /v1/jobs/{job_id}/files/{name}": SEES_GOLD,
    "GET /v1/objects/{sha256}": SEES_GOLD,
    "POST /v1/jobs": SUBMIT,
    "POST /v1/batches": SUBMIT,
    "POST /v1/objects": SUBMIT,
    "POST /v1/objects/bulk": SUBMIT,
    "POST /v1/objects/missing": SUBMIT,
    "POST /api/check": SUBMIT,
    "POST /verify": SUBMIT,
    "POST /environments/{name}/api/check": SUBMIT,
    "POST /v1/catalogs": {"upload", "admin"},
    "POST /v1/jobs/{job_id}/cancel": {"admin"},
    "POST /v1/jobs/{job_id}/retry": {"admin"},
    "POST /v1/batches/{batch_id}/cancel": {"admin"},
    "POST /v1/batches/{batch_id}/jobs": {"admin"},
    "POST /v1/prune": {"admin"},
    "GET /v1/episodes/{run_id}": {"admin"},
    "GET /v1/episodes/{run_id}/task": {"admin"},
    "POST /v1/episodes/{run_id}/steps": {"admin"},
    "POST /v1/episodes/{run_id}/close": {"admin"},
}


def test_every_route_against_every_scope(api):
    paths = api.get("/openapi.json").json()["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == set(ALLOWED)
    batch = api.post("/v1/batches", json={"jobs": [JOB]}, headers=bearer(api, "upload")).json()
    job = complete_next(api)
    names = {"job_id": job.id, "batch_id": batch["id"], "name": "execution.json"}
    names["sha256"] = job.files["execution.json"]
    run = {"kind": "open-episodes", "tasks": [{"id": "t", "target": "example : True := sorry"}]}
    names["run_id"] = api.post("/v1/jobs", json=run, headers=bearer(api, "submit")).json()["id"]
    for scope in ANYONE:
        headers = bearer(api, scope) if scope else {}
        for route, allowed in ALLOWED.items():
            method, path = route.format(**names).split()
            reply = api.request(method, path, headers=headers, json={"jobs": [SNIPPET]})
            refusal = reply.status_code if reply.status_code in (401, 403) else None
            assert refusal == (None if scope in allowed else 403 if scope else 401), (scope, route)
            assert scope in SEES_GOLD or GOLD not in reply.text, (scope, route)


def test_each_kind_needs_its_scope(api):
    score = {"kind": "prose-score", "packet": "0" * 64, "adjudication": "0" * 64}
    for body, allowed in ((JOB, {"upload", "admin"}), (SNIPPET, SUBMIT), (score, {"grade", "admin"})):
        for scope in SCOPES:
            headers = bearer(api, scope)
            for path, sent in (("/v1/jobs", body), ("/v1/batches", {"jobs": [SNIPPET, body]})):
                assert (api.post(path, json=sent, headers=headers).status_code != 403) == (scope in allowed)


def test_a_submitter_has_the_diagnostics_of_its_own_jobs_only(api):
    mine, other = bearer(api, "submit"), bearer(api, "submit")
    api.post("/v1/jobs", json=SNIPPET, headers=mine)
    path = f"/v1/jobs/{complete_next(api).id}"
    assert GOLD in api.get(f"{path}/result", headers=mine).text
    assert GOLD in api.get(f"{path}/files/execution.json", headers=mine).text
    redacted = api.get(f"{path}/result", headers=other).json()
    assert redacted["items"] == [
        {"id": "a", "verdict": "failed", "reason": "compile-error", "axioms": [], "cached": False}
    ]
    assert api.post(f"{path}/retry", headers=other).status_code == 403
    assert api.post(f"{path}/retry", headers=mine).status_code == 202


def test_knowing_a_hash_grants_nothing(api):
    submitter, uploader = bearer(api, "submit"), bearer(api, "upload")
    objects = MemoryObjects()
    catalog = snapshot_catalog(SAMPLE, objects).save()
    for data in objects.held.values():
        api.post("/v1/objects", content=data, headers=submitter)
    body = {"kind": "graph-grade", "catalog": catalog, "self_test": True}
    assert "scope `upload`" in api.post("/v1/jobs", json=body, headers=submitter).json()["detail"]
    api.post("/v1/catalogs", content=objects.get(catalog), headers=uploader)
    assert api.post("/v1/jobs", json=body, headers=submitter).status_code == 202

    secret = api.post("/v1/objects", json={"track": GOLD}, headers=uploader).json()["sha256"]
    body = {"kind": "graph-grade", "catalog": catalog, "run_metadata": secret, "submissions": secret}
    assert "upload it first" in api.post("/v1/jobs", json=body, headers=submitter).json()["detail"]
    assert api.post("/v1/objects/missing", json={"hashes": [secret]}, headers=submitter).json()["hashes"]


def test_revoking_the_last_token_does_not_open_the_service(api):
    secret = leanref("token", "create", "ci", "--scope", "submit", code=0).stdout.strip()
    assert api.get("/v1/jobs", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    assert secret not in leanref("token", "list", code=0).stdout
    leanref("token", "revoke", "ci", code=0)
    assert api.get("/v1/jobs", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert api.get("/v1/jobs").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 202),
        ({"Host": "[::1]:8000"}, 202),
        ({"Origin": "http://127.0.0.1"}, 202),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_with_no_token_only_this_machine_is_served(api, headers, status):
    assert api.post("/v1/jobs", json=JOB, headers=headers).status_code == status


def test_with_a_token_any_host_name_will_do(api):
    assert api.get("/v1/jobs", headers={**bearer(api, "read"), "Host": "leanref.example"}).status_code == 200


def test_with_no_token_it_binds_only_to_loopback():
    assert "leanref token create" in leanref("serve", "--host", "0.0.0.0", "--port", "0", code=2).stderr


def test_allowed_origins(home):
    with serving(home, allowed_origins="https://a.example/, https://b.example") as api:
        reply = api.get("/v1/jobs", headers={"Origin": "https://a.example", "Sec-Fetch-Site": "cross-site"})
        assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, "https://a.example")
        assert api.get("/v1/jobs", headers={"Origin": "https://c.example"}).status_code == 403


@pytest.mark.parametrize("pack", [tar_of, zip_of, lambda files: tar_of(files, "w")])
def test_an_archive_gives_the_hash_that_the_cli_gives(api, pack):
    files = sample_files("my project/") | {"my project/.git/HEAD": b"x", "my project/.lake/link": "/"}
    expected = snapshot_catalog(SAMPLE, MemoryObjects()).save()
    assert api.post("/v1/catalogs", content=pack(files)).json() == {"sha256": expected}
    assert api.post("/v1/jobs", json={"kind": "check-lean", "catalog": expected}).status_code == 202


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize(
    ("extra", "status", "cause"),
    [
        ({"../outside": b"x"}, 422, "not a plain relative path"),
        ({"/absolute": b"x"}, 422, "not a plain relative path"),
        ({"Link.lean": "../elsewhere"}, 422, "is a link"),
        ({"cores.json/inside": b"x"}, 422, "both a file and a folder"),
        ({"other/cores.json": b"{}"}, 422, "?folder="),
        ({"cores.json": b'{\n"a": NaN}'}, 422, "cores.json:2"),
        ({"bomb": bytes(3_000_000)}, 413, "2 MiB"),
        ({f"many/{n}": b"" for n in range(101)}, 413, "100 files"),
    ],
)
def test_a_bad_archive_is_refused(api, pack, extra, status, cause):
    reply = api.post("/v1/catalogs", content=pack(sample_files() | extra))
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert "/tmp" not in reply.text


def test_a_truncated_archive_is_refused(api):
    for whole in (tar_of(sample_files()), zip_of(sample_files())):
        assert api.post("/v1/catalogs", content=whole[:-2000]).status_code == 422


def test_stated_limits(api, home):
    assert api.post("/v1/objects", content=bytes(9 << 20)).status_code == 413
    assert api.post("/v1/objects", content=(bytes(1 << 20) for _ in range(9))).status_code == 413
    assert api.post("/v1/jobs", content="[" * 100_000).status_code == 413
    large = {"kind": "check-lean", "files": [{"id": "a", "source": " " * (5 << 20)}]}
    assert api.post("/v1/jobs", json=large).status_code in (413, 422)
    with serving(home, max_items=2) as small:
        three = {"kind": "check-lean", "files": [{"id": name, "source": ""} for name in "abc"]}
        assert small.post("/v1/jobs", json=three).status_code == 413
    assert api.get("/v1/counts").json()["queued"] == 0


TEXT = json.dumps(JOB, indent=1, ensure_ascii=False)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n\n{TEXT}\n\n".encode(),
        json.dumps(JOB).encode(),
    ],
    ids=["bom", "utf-16", "utf-16 unmarked", "crlf", "blank lines", "surrogate pairs"],
)
def test_a_body_as_people_save_it_is_the_same_job(api, saved):
    # curl's default content type, which people forget to change.
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    ids = [api.post("/v1/jobs", content=body, headers=form).json()["id"] for body in (TEXT.encode(), saved)]
    assert len({api.store.jobs.get(name).request_sha256 for name in ids}) == 1


@pytest.mark.parametrize(
    ("ending", "cure"),
    [
        ('"kind": "check-lean"}', "duplicate key"),
        ('"timeout": NaN}', "not a finite JSON number"),
        ('"labels": {"a": "\\ud835"}}', "lone surrogate"),
        ('"priority": 1,}', "trailing comma"),
        ('"priority": "1"}', 'not "1"'),
        ('"priority": true}', "not true"),
        ('"prority": 1}', "not a known field"),
    ],
)
def test_an_ambiguous_body_gets_its_line_and_cure(api, ending, cure):
    reply = api.post("/v1/jobs", content=f"{json.dumps(JOB)[:-1]},\n{ending}")
    [problem] = reply.json()["problems"]
    assert (reply.status_code, problem["line"], cure in problem["message"]) == (422, 2, True), problem


def test_objects_come_back_as_downloads_exactly_as_sent(api):
    data = b"\xff\xfe<script>\r\n"
    reply = api.get(api.post("/v1/objects", content=data).headers["Location"])
    assert (reply.content, reply.headers["ETag"]) == (data, f'"{sha256(data)}"')
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
