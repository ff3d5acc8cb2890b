"""A database made by leanref 0.1.0, which every later version must open. Never regenerate it."""

import gzip
import json
import re
from pathlib import Path

from fastapi.testclient import TestClient

from leanref.files.hashing import sha256
from leanref.settings import load_settings
from leanref_service.app import create_app
from queues import serving
from services import running_service
from support import leanref, leanref_json

DATA = Path(__file__).parent / "data"
EXPECTED = json.loads((DATA / "leanref-0.1.0.json").read_text())
HEADERS = {"Authorization": f"Bearer {EXPECTED['token']}"}


def restore(home):
    (home / "leanref.db").write_bytes(gzip.decompress((DATA / "leanref-0.1.0.db.gz").read_bytes()))


def test_its_jobs_results_and_token_still_serve(home):
    restore(home)
    app = create_app(load_settings(redis_url=f"unix://{home}/no-redis"))
    with TestClient(app, base_url="http://127.0.0.1", headers=HEADERS) as api:
        jobs = api.get("/v1/jobs", params={"label": "fixture=0.1.0"}).json()["jobs"]
        assert {job["id"]: [job["kind"], job["state"], job["result_sha256"]] for job in jobs} == EXPECTED[
            "jobs"
        ]
        for job in (job for job in jobs if job["state"] == "completed"):
            assert api.get(f"/v1/jobs/{job['id']}/result").json()["result_sha256"] == job["result_sha256"]
            items = api.get(f"/v1/jobs/{job['id']}/result").json().get("items", [])
            page = api.get(f"/v1/jobs/{job['id']}/items").json()
            assert (page["items"], page["done"]) == (items, True)
            for digest in job["files"].values():
                assert sha256(api.get(f"/v1/objects/{digest}").content) == digest


def test_its_queued_job_still_runs_and_its_frozen_run_verifies(home, tmp_path):
    restore(home)
    ids = {(kind, state): name for name, (kind, state, _) in EXPECTED["jobs"].items()}
    with running_service(home) as service:
        env = {"LEANREF_SERVER": service.url, "LEANREF_TOKEN": EXPECTED["token"]}
        result = leanref_json("jobs", "wait", ids["check-lean", "queued"], env=env, code=0)
        assert [item["verdict"] for item in result["items"]] == ["passed"]
        leanref(
            "jobs",
            "download",
            ids["prose-freeze", "completed"],
            "--output",
            tmp_path / "run",
            env=env,
            code=0,
        )
    leanref("verify", tmp_path / "run", code=0)


def test_its_jobs_are_listed_with_what_they_were_sent(home):
    restore(home)
    with serving(home) as api:
        api.post("/ui/sign-in", data={"token": EXPECTED["token"]})
        rows = api.get("/ui/jobs").text
        names = [name.strip() for name in re.findall(r'class="name" href="/ui/jobs/\w+">([^<]*)', rows)]
        assert names[:5] == ["a", "f0", "f0", "f0", "Proof of t"]
        assert names[5:] == ["none · run-3", "FiniteMath 1.0.0"] and "on FiniteMath 1.0.0" in rows
        pages = {*re.findall(r'"(/ui/(?:jobs|catalogs)/\w+)"', rows + api.get("/ui/catalogs").text)}
        assert len(pages) > len(EXPECTED["jobs"])
        assert {api.get(page).status_code for page in pages} == {200}
