"""Inputs and results that are too large for the API's own process, on SQLite and on PostgreSQL."""

import io
import json
import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from leanref.errors import Fault
from leanref.files.hashing import pretty, sha256
from leanref.jobs.gathering import gather
from leanref.settings import load_settings
from leanref.store.records import NewResult
from leanref_service.large import LARGE_BYTES, LargeWork, is_large
from queues import claim, serving
from releases import unpack
from services import eventually
from stuck import answer, stay_stuck
from support import ROOT

HALF = "-" * (LARGE_BYTES // 2)


def test_a_large_job_is_planned_and_served_like_any_other(home, database_url):
    with serving(home, database_url=database_url) as api:
        body = {"kind": "grade-lean", "snippets": [{"id": name, "source": HALF} for name in "ab"]}
        job = api.post("/v1/jobs", json=body, headers={"Idempotency-Key": "k"}).json()
        lease = claim(api.store)
        assert (lease.job.id, lease.items[1][2]["solutions"]) == (job["id"], [HALF])
        files = {"result.json": pretty({"text": HALF * 2})}
        api.store.queue.complete(lease, NewResult(files, "result.json", {}, []))
        assert api.get(f"/v1/jobs/{job['id']}/result").json()["report"] == {"text": HALF * 2}


def test_reading_parquet_and_scoring_fit_the_usual_limit_on_memory(home, tmp_path):
    folder = unpack("fe8f31b", tmp_path) / "evaluation-parquet"
    with serving(home, large_request_seconds=60) as api:
        files = {
            path.name: api.post("/v1/objects", content=path.read_bytes()).json()["sha256"]
            for path in folder.iterdir()
        }
        assert api.post("/v1/jobs", json={"kind": "publish-run", "files": files}).status_code == 202


def test_a_large_request_is_refused_with_its_line_or_at_the_limit_on_memory(home):
    with serving(home, plan_memory_mb=200) as api:
        body = {"kind": "grade-lean", "snippets": [{"id": name, "source": HALF} for name in "ab"]}
        body["snippets"][1]["colour"] = "red"
        refused = api.post("/v1/batches", content=pretty({"jobs": [body]}))
        assert (refused.status_code, refused.json()["problems"]) == (
            422,
            [{"message": "jobs[0].snippets[1].colour is not a known field", "file": "request", "line": 11}],
        )
        # One such character makes Python keep four bytes for each.
        body["snippets"] = [{"id": str(n), "source": f"𝓝{HALF}"} for n in range(25)]
        refused = api.post("/v1/jobs", content=pretty(body))
        assert (refused.status_code, "limit of 200 MiB of memory" in refused.text) == (413, True)
        assert sum(api.get("/v1/counts").json().values()) == 0


@pytest.fixture
def helpers(monkeypatch):
    """The names of the steps that were given a helper process."""
    steps, call = [], LargeWork.call

    def noting(self, owner, memory_mb, function, *args):
        steps.append(args[-1].func.__name__)
        return call(self, owner, memory_mb, function, *args)

    monkeypatch.setattr(LargeWork, "call", noting)
    return steps


def test_a_stuck_request_holds_up_no_other_token_and_is_ended(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    settings, started = load_settings(), tmp_path / "started"
    work = LargeWork(settings)
    with ThreadPoolExecutor() as threads:
        stuck = threads.submit(work.call, "one", None, stay_stuck, started)
        pid = int(eventually(lambda: started.exists() and started.read_text()))
        assert work.call("another", None, answer) == 42 and not stuck.done()
        os.kill(pid, signal.SIGKILL)
    assert isinstance(stuck.exception(), Fault)

    settings.large_request_seconds = 1
    with pytest.raises(Fault, match="did not finish within 1 s"):
        work.call("one", None, stay_stuck, started)
    assert not [child for child in psutil.Process().children() if "_run_helper" in " ".join(child.cmdline())]
    settings.large_request_seconds = 120
    assert work.call("one", None, answer) == 42


def test_values_make_a_body_large_and_commas_in_its_texts_do_not():
    assert is_large(json.dumps({"snippets": ["rfl"] * 60_000}).encode())
    assert not is_large(json.dumps({"code": 'simp [a, "b"]\n' * 60_000}).encode())


@pytest.mark.parametrize(("route", "field"), [("/api/check", "snippets"), ("/verify", "codes")])
def test_a_mistaken_kimina_request_is_described_briefly_by_a_helper(home, helpers, route, field):
    with serving(home) as api:
        refused = api.post(route, json={field: [{"name": n, "text": "rfl"} for n in range(30_000)]})
    assert (refused.status_code, helpers) == (422, ["_accept"])
    assert all(one["message"].startswith(f"{field}[0].") for one in refused.json()["problems"])


def test_large_forms_and_uploads_are_read_by_a_helper(home, helpers):
    files = [("files", (f"{name}.lean", f"{HALF}{name}")) for name in "ab"]
    with serving(home) as api:
        assert api.post("/v1/objects", content="small").status_code == 201
        assert api.post("/v1/objects", content=HALF * 3).json() == {"sha256": sha256(HALF * 3)}
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
            packed.writestr("large.txt", HALF * 4)
        assert api.post("/v1/objects/bulk", content=archive.getvalue()).json() == {
            "hashes": [sha256(HALF * 4)]
        }
        assert api.post("/ui/submit?what=files", files=files, follow_redirects=False).status_code == 303
        assert [name for _, name, _ in claim(api.store).items] == ["a.lean", "b.lean"]
        refused = api.post("/ui/submit?what=files", files=[*files, files[0]], data={"labels": "kept=yes"})
        assert (refused.status_code, "was chosen twice" in refused.text, "kept=yes" in refused.text) == (
            422,
            True,
            True,
        )
    assert helpers == ["upload_body", "upload_archive", "read_filled", "body", "read_filled"]


def test_a_result_cuts_only_the_longest_output_and_keeps_its_error():
    def outcome(name, printed):
        messages = {"info": "é" * printed, "error": "unsolved goals"}
        diagnostics = [{"severity": severity, "message": text} for severity, text in messages.items()]
        return {"id": name, "verdict": "failed", "data": {"axioms": [], "diagnostics": diagnostics}}

    def gathered(room):
        stored = [outcome("quiet", 100), *(outcome(f"loud{n}", 50_000) for n in range(10))]
        return gather(stored, [len(json.dumps(one)) for one in stored], room)

    assert gathered(10**7)[1].data == outcome("", 50_000)["data"]
    quiet, *loud = gathered(100_000)
    assert quiet.data == outcome("", 100)["data"]
    for printed, error, note in (one.data["diagnostics"] for one in loud):
        assert 9000 < len(printed["message"].encode()) <= 10_000
        assert (error["message"], "/items" in note["message"]) == ("unsolved goals", True)
