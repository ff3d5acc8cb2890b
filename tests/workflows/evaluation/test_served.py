"""Evaluations, the clients and Kimina's older route, through a real service."""

import asyncio
import json

import httpx
import pytest

from leanref.client import AsyncClient, Client, NotFound
from leanref.reward import LeanReward
from services import running_service

TARGET = "theorem t : 1 + 1 = 2 := sorry"
GOOD = TARGET.replace("sorry", "rfl")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """It takes jobs of at most four items."""
    settings = {"LEANREF_SANDBOX": "bubblewrap", "LEANREF_MAX_ITEMS": 4}
    with running_service(tmp_path_factory.mktemp("service"), **settings) as service:
        yield service.url


def test_a_served_evaluation_in_many_jobs_is_the_local_one(url, command, inputs):
    files = inputs(
        {"a": TARGET, "b": "theorem b : No.such"},
        {"a": ["rfl", *(f"<think>{n}</think>skip" for n in range(5))]},
    )
    local = json.loads(command("eval", *files, "--json").out)
    assert json.loads(command("eval", *files, "--json", "--server", url, "--label", "run=x").out) == local
    assert local["score"]["pass_at_k"] == {"1": 1 / 12, "6": 1 / 2}
    with Client(url) as client:
        jobs = list(client.jobs(labels={"run": "x"}))
    assert [job.progress.done for job in jobs] == [3, 3, 1, 2]
    compared = json.loads(command("compare", jobs[0].id, jobs[0].id, "--server", url, "--json").out)
    assert [row["score"] for row in compared["metrics"]["passed"]["leaderboard"]] == [0, 0]


def test_the_reward_uses_a_service(url):
    with LeanReward(url, no_verdict=-1) as reward:
        assert reward(["rfl", "skip", "rfl"], statement=[TARGET, TARGET, "theorem b : No.such"]) == [1, 0, -1]


def test_verdicts_come_while_a_job_runs_and_outlast_its_cancelling(url):
    snippets = [{"id": "a", "source": GOOD}, {"id": "b", "source": "#eval IO.sleep 500000"}]

    async def follow():
        async with AsyncClient(url) as client:
            job, seen = await client.submit({"kind": "grade-lean", "snippets": snippets}), []
            async for item in client.items(job.id):
                seen.append((item["id"], item["verdict"], (await client.wait(job.id, timeout=0)).state))
                await client.cancel(job.id)
            with pytest.raises(NotFound):
                await client.job("0" * 32)
            return await client.wait(job.id), seen

    job, seen = asyncio.run(follow())
    assert (job.state, seen) == ("cancelled", [("a", "passed", "running")])
    with Client(url) as client:
        assert [item["id"] for item in client.items(job.id)] == ["a"]


def older_client_s_verdict(result):
    """It knows a sorry only by the warning's old words."""
    messages = result.get("response", {}).get("messages", ())
    if "error" in result or any(one["severity"] == "error" for one in messages):
        return "error"
    return "sorry" if any("declaration uses 'sorry'" in one["data"] for one in messages) else "valid"


def test_kimina_s_older_route_and_targets(url):
    assert httpx.get(url, headers={"Accept": "application/json"}).json() == {"status": "ok"}
    assert httpx.get(url).headers["location"] == "/ui/"
    cases = [
        ({"proof": GOOD, "code": "nonsense"}, "valid"),
        ({"code": TARGET}, "sorry"),
        ({"code": f"set_option warn.sorry false in\n{TARGET}"}, "sorry"),
        ({"code": "theorem t : 1 = 1 := rfl", "target": TARGET}, "error"),
        ({"code": f"theorem unused : False := sorry\n{GOOD}", "target": TARGET}, "valid"),
        ({"code": GOOD, "target": "theorem t : No.such := sorry"}, "error"),
    ]
    body = {"codes": [{"custom_id": 7, **code} for code, _ in cases], "infotree_type": None}
    results = httpx.post(f"{url}/verify", json=body, timeout=300).json()["results"]
    assert [(one["custom_id"], older_client_s_verdict(one)) for one in results] == [
        ("7", case[1]) for case in cases
    ]
    assert results[0]["response"]["time"] > 0
    assert "the target is invalid" in results[-1]["error"]
    snippets = [{"id": str(n), **code} for n, (code, _) in enumerate(cases[3:5])]
    newer = httpx.post(f"{url}/api/check", json={"snippets": snippets}, timeout=300).json()["results"]
    assert [(one["leanref"]["reason"], "sorries" in one["response"]) for one in newer[:1]] == [
        ("statement-mismatch", False)
    ]
    assert newer[1]["response"].keys() <= {"env", "messages"}
    assert httpx.post(f"{url}/one_pass_verify_batch", json={"codes": [{"custom_id": 1}]}).status_code == 422
