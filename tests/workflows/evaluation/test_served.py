"""Evaluations, the clients and Kimina's older route, through a real service."""

import asyncio
import json

import httpx
import pytest

from forging import edit, hash_again
from leanref.client import AsyncClient, Client, NotFound
from leanref.reward import LeanReward
from leanref.workflows.evaluation.ledger import Ledger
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
        names = [item["id"] for job in jobs[1:] for item in client.result(job.id)["items"]]
    published, *grading = jobs
    assert [job.progress.done for job in grading] == [3, 3, 1, 2]
    assert sorted(names) == ["a#0", *(f"a#{number}" for number in range(7)), "b#0"]
    assert {published.summary["graded"]} == {
        f"in batch {job.batch_id}, as its sender says" for job in grading
    }
    assert published.result_sha256 == local["result_sha256"]
    assert published.id in httpx.get(f"{url}/ui/runs/board?dataset=problems").text
    compared = json.loads(command("compare", published.id, published.id, "--server", url, "--json").out)
    assert [row["score"] for row in compared["metrics"]["pass@6"]["leaderboard"]] == [1 / 2] * 2


def test_a_run_is_cancelled_as_a_whole_and_resumes(url, command, inputs, monkeypatch):
    slow = "by\n  run_tac IO.sleep 8000\n  rfl"
    files = inputs({"a": f"import Lean\n{TARGET}"}, {"a": ["rfl", *(f"{slow} -- {n}" for n in range(2))]})
    arguments, record = ["eval", *files, "--server", url, "--run-id", "stopped", "--json"], Ledger.record

    def cancel_the_batch(ledger, *verdict):
        record(ledger, *verdict)
        with Client(url) as client:
            client.cancel_batch(next(client.jobs(labels={"run": "stopped"})).batch_id)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "record", cancel_the_batch)
        assert "is cancelled" in command(*arguments, code=3).err
    resumed = command(*arguments)
    assert "resuming, with" in resumed.err and json.loads(resumed.out)["summary"]["passed"] == 3


def test_a_folder_is_published_unless_it_was_edited(url, command, inputs, tmp_path, monkeypatch):
    def publish(folder, code=0):
        return command("publish", tmp_path / folder, "--dataset", "<toy>", "--server", url, code=code)

    filler = f"<think>{'so ' * 400_000}</think>skip"
    files = inputs({"a": TARGET}, {"a": ["rfl", "exact mistaken", filler]})
    command("eval", *files, "--output", tmp_path / "whole")
    command("eval", *files, "--first-success", "--output", tmp_path / "early")
    whole, early = publish("whole").out.strip(), publish("early").out.strip()
    board = httpx.get(f"{url}/ui/runs/board", params={"dataset": "<toy>"}).text
    assert (board.count('class="card board"'), board.count("· graded elsewhere")) == (1, 2)
    answers = httpx.get(f"{url}/ui/runs/compare", params={"run": [whole, early], "task": "a"}).text
    assert "exact mistaken" in answers and httpx.get(f"{url}/ui/jobs/{whole}").status_code == 200

    # This gives only pass@2, and the last one only pass@3. The dashboard refuses what `compare` does.
    shorter = inputs({"a": TARGET}, {"a": ["rfl", "skip"]}, "shorter")
    command("eval", *shorter, "--first-success", "--output", tmp_path / "short")
    short = publish("short").out.strip()
    assert "share no metric" in command("compare", early, short, "--server", url, code=2).err
    assert httpx.get(f"{url}/ui/runs/compare", params={"run": [early, short]}).status_code == 422
    assert httpx.get(f"{url}/ui/runs/board", params={"dataset": "<toy>"}).text.count('"card board"') == 2

    monkeypatch.setenv("LEANREF_MAX_REQUEST_MB", "1")
    too_large = publish("whole")
    assert "each problem's counts only" in too_large.err
    command("jobs", "download", too_large.out.strip(), "--server", url, "--output", tmp_path / "counts")
    assert "no table of samples" in command("verify", tmp_path / "counts").err
    monkeypatch.delenv("LEANREF_MAX_REQUEST_MB")
    edit(tmp_path / "whole/evaluation.json", lambda report: report["score"]["pass_at_k"].update({"1": 1}))
    hash_again(tmp_path / "whole")
    assert "score.pass_at_k.1 does not follow" in publish("whole", code=2).err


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
