"""All that the release fe8f31b stored still opens and verifies. `tests/releases.py` says what it is."""

import json
import shutil

import pytest

from leanref.files.hashing import sha256
from queues import serving

SIGNED = (
    *("check", "file", "pair", "run", "lint", "audit", "dataset", "graph", "judgment", "frozen"),
    *("evaluation", "evaluation-csv", "evaluation-parquet"),
)
UNSIGNED = ("export", "judgment-export", "prose", "panel")
SOURCES = {
    "check": "catalog",
    "run": "export",
    "export": "catalog",
    "graph": "export",
    "frozen": "export",
    "prose": "frozen",
    "panel": "frozen",
    "judgment": "judgment-export",
}


@pytest.mark.parametrize("kind", [*SIGNED, *UNSIGNED])
def test_each_folder_verifies_with_its_key_and_its_source(second, command, kind):
    flags = ["--key", second / "keys.pub"] if kind in SIGNED else []
    flags += ["--catalog", second / SOURCES[kind]] if kind in SOURCES else []
    assert command("verify", second / kind, *flags, "--json")["verified"]


def test_its_reviews_still_admit_the_catalog(second, command):
    assert "fm-001" in command("catalog", "status", "--catalog", second / "catalog", "--require-admitted")


def test_its_evaluations_can_be_compared(second, command):
    assert "pass@2" in command("compare", second / "evaluation", second / "evaluation-csv")


def test_its_worksheets_give_the_same_points(second, command, tmp_path):
    sheets = ["--adjudication", second / "inputs/a.json", "--second-adjudication", second / "inputs/b.json"]
    sheets += ["--resolution", second / "inputs/disputes.json"]
    command("prose", "score-panel", "--packet", second / "frozen", *sheets, "--output", tmp_path / "new.json")
    new, stored = (
        json.loads(one.read_bytes()) for one in (tmp_path / "new.json", second / "panel/prose-score.json")
    )
    assert new["results"] == stored["results"]


def test_its_plan_and_its_private_key_freeze_and_sign_a_run(second, command, home, tmp_path):
    shutil.copytree(second / "home/keys", home / "keys")
    inputs = ["--catalog", second / "export", "--submissions", second / "inputs/prose/responses.jsonl"]
    inputs += ["--plan", second / "plan", "--plan-sha256", sha256((second / "plan/plan.json").read_bytes())]
    command("prose", "prepare", *inputs, "--output", tmp_path / "frozen")
    assert command("verify", tmp_path / "frozen", "--key", second / "keys.pub", "--json")["verified"]
    assert command("key", "list") == (second / "keys.pub").read_text()


def test_its_database_still_serves_its_jobs_pages_and_draft(second, home):
    shutil.copy(second / "home/leanref.db", home)
    expected = json.loads((second / "home/expected.json").read_bytes())
    with serving(home) as api:
        api.headers["Authorization"] = f"Bearer {expected['token']}"
        api.post("/ui/sign-in", data={"token": expected["token"]})
        jobs = api.get("/v1/jobs").json()["jobs"]
        assert {job["id"]: [job["kind"], job["state"], job["result_sha256"]] for job in jobs} == expected[
            "jobs"
        ]
        for job in jobs:
            assert api.get(f"/v1/jobs/{job['id']}/result").json()["result_sha256"] == job["result_sha256"]
            assert api.get(f"/ui/jobs/{job['id']}").status_code == 200
            for digest in job["files"].values():
                assert sha256(api.get(f"/v1/objects/{digest}").content) == digest
        assert "tiny" in api.get("/ui/runs").text
        assert "FiniteMath" in api.get("/ui/catalogs").text
        assert "a draft of the fixture" in api.get(f"/ui/grading/{expected['frozen']}/tasks/1").text
        (signing_key,) = api.get("/v1/keys").json()["keys"]
        assert signing_key["public_key"] in (second / "keys.pub").read_text()
