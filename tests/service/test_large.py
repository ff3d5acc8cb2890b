"""Inputs and results that are too large for the API's own process, on SQLite and on PostgreSQL."""

import json

from leanref.files.hashing import pretty
from leanref.jobs.gathering import gather
from leanref.store.records import NewResult
from leanref_service.large import LARGE_BYTES
from queues import claim, serving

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
