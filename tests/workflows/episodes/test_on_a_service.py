"""Episodes through a real API, Redis and worker: MCP over HTTP, the routes, and both clients."""

import asyncio
import json
import runpy
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx
import pytest

from agents import RIGHT, SLOW, WRONG, over_http, repair_and_run_out, write_problems
from leanref.client import AsyncClient, Client, Conflict, Forbidden
from leanref.errors import InputError
from leanref.store.prune import prune
from services import Cluster, eventually
from support import ROOT, leanref, leanref_json

ADMIN = "an-administrators-token"
TASK = {"id": "t", "target": "theorem t (n : Nat) : n < n + 1 := by\n  sorry\n"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, cheap_sandbox):
    with Cluster(tmp_path_factory.mktemp("cluster"), postgres.new_database(), admin_token=ADMIN) as started:
        started.add_worker()
        yield started


@pytest.fixture
def command(cluster):
    env = {
        "LEANREF_SERVER": cluster.url,
        "LEANREF_TOKEN": ADMIN,
        "LEANREF_DATABASE_URL": cluster.settings["database_url"],
    }
    return lambda *arguments, code=0: leanref(*arguments, env=env, code=code).stdout.strip()


def rows_of(cluster, run):
    with cluster.store() as store:
        return store.steps.rows(store.jobs.get(run).seq)


def test_an_agent_finishes_over_http_though_the_api_is_killed(cluster, command, tmp_path):
    run = command("episodes", "open", write_problems(tmp_path), "--checks", 2, "--model", "agent-one")
    token, url = command("token", "create", "agent", "--episodes", run), f"{cluster.url}/v1/episodes/{run}"

    async def before():
        async with over_http(f"{url}/mcp", token) as agent:
            await repair_and_run_out(agent)

    async def after():
        async with over_http(f"{url}/mcp", token, mode="legacy") as agent:
            assert "a submission is final" in await agent.refusal("submit", "hard", "omega")
            assert (await agent.use("get_task", "hard"))["last_feedback"]["verdict"] == "passed"

    anyio.run(before)
    step, headers = {"task": "hard", "action": "submit", "source": SLOW}, {"Authorization": token}
    assert httpx.post(f"{url}/steps?wait=0.5", json=step, headers=headers).status_code == 202
    cluster.api.kill()
    cluster.api.start()
    cluster.await_api()
    anyio.run(after)

    with cluster.store() as store:
        assert prune(store, 0, grace=0).jobs
    report = json.loads(command("episodes", "close", run, "--output", tmp_path / "run", "--json"))
    assert (report["summary"]["passed"], report["summary"]["checks"]) == (2, 4)
    assert leanref_json("verify", tmp_path / "run", code=0)
    published = command("publish", tmp_path / "run", "--dataset", "problems", "--model", "agent-two")
    with httpx.Client(base_url=f"{cluster.url}/ui", cookies={"leanref_token": ADMIN}) as browser:
        board = browser.get("/runs/board?dataset=problems").text
        assert all(word in board for word in ("agent-one", "agent-two", "66.7"))
        for job in cluster.client.jobs():
            assert browser.get(f"/jobs/{job.id}").status_code == 200, job.kind
        assert "with 4 checks" in browser.get(f"/jobs/{published}").text


def test_a_runs_token_can_do_nothing_else(cluster, command):
    own, other = (cluster.client.open_episodes({"tasks": [TASK]}) for _ in range(2))
    token = command("token", "create", "limited", "--episodes", own)
    with Client(cluster.url, token) as agent:
        assert agent.task(own, "t").statement == TASK["target"]
        for forbidden in (
            agent.tasks,
            agent.job,
            lambda _: agent.close_episodes(own),
            lambda _: agent.upload(b""),
        ):
            with pytest.raises(Forbidden):
                forbidden(other)
    assert httpx.get(f"{cluster.url}/ui/jobs", cookies={"leanref_token": token}).status_code == 403
    with Client(cluster.url, command("token", "create", "stranger", "--scope", "submit")) as stranger:
        with pytest.raises(Forbidden):
            stranger.step(own, "t", "submit", "omega")
        with pytest.raises(InputError, match="whose kind is one of"):
            stranger.submit({"kind": "episode-step"})


def test_racing_steps_get_one_submission_and_no_more_than_the_budget(cluster):
    run = cluster.client.open_episodes({"tasks": [TASK], "budget": {"checks": 3}, "episodes": 2})

    async def race(action):
        async with AsyncClient(cluster.url, ADMIN) as client:
            steps = (client.step(run, "t", action, f"omega -- {number}") for number in range(8))
            ended = await asyncio.gather(*steps, return_exceptions=True)
        return [one.checks_left for one in ended if not isinstance(one, Conflict)]

    assert sorted(asyncio.run(race("check"))) == [0, 1, 2]
    assert asyncio.run(race("submit")) == [0]
    assert [row.action for row in rows_of(cluster, run)] == ["check"] * 3 + ["submit"]
    summary = cluster.client.close_episodes(run).summary
    assert summary["score"]["pass_at_k"] == {"1": 0.5, "2": 1.0}
    with pytest.raises(Conflict, match="closed"):
        cluster.client.step(run, "t", "submit", "omega", episode=2)


def test_a_repeated_request_is_one_step_and_cpu_time_ends_the_checks(cluster):
    run = cluster.client.open_episodes({"tasks": [TASK], "budget": {"cpu_seconds": 0.001}})
    step, headers = (
        {"task": "t", "action": "check", "source": "omega"},
        {"Authorization": ADMIN, "Idempotency-Key": "k"},
    )
    first, again = (
        httpx.post(f"{cluster.url}/v1/episodes/{run}/steps", json=step, headers=headers, timeout=120)
        for _ in range(2)
    )
    assert first.json() == again.json()
    assert (first.json()["checks_left"], first.json()["cpu_seconds_left"]) == (0, 0)
    with pytest.raises(Conflict, match="CPU seconds"):
        cluster.client.step(run, "t", "check", "omega")


def test_a_fault_of_ours_costs_no_check_and_loses_no_submission(cluster):
    client = cluster.client
    run = client.open_episodes({"tasks": [TASK], "budget": {"checks": 1}, "episodes": 2, "no_cache": True})

    def cancelled(action):
        with ThreadPoolExecutor() as threads:
            reply = threads.submit(client.step, run, "t", action, "sleep 1500\nomega")
            [job] = eventually(
                lambda: list(client.jobs(states=["queued", "running"], labels={"episodes": run}))
            )
            client.cancel(job.id)
            return reply.result()

    check, submit = cancelled("check"), cancelled("submit")
    assert (check.verdict, check.checks_left, submit.verdict, submit.submitted) == ("error", 1, "error", True)
    with pytest.raises(Conflict, match="final"):
        client.step(run, "t", "submit", "omega")
    summary = client.close_episodes(run).summary
    assert (summary["passed"], summary["no_verdict"], summary["checks"]) == (1, 0, 0)


def test_the_example_repairs_a_proof(cluster, command, tmp_path):
    work_through = runpy.run_path(ROOT / "examples/repair_loop.py")["work_through"]
    run = command("episodes", "open", write_problems(tmp_path), "--only", "swap")
    job = work_through(
        cluster.client, run, lambda prompt: RIGHT if "2:6: error: Unknown" in prompt else WRONG
    )
    assert (job.summary["passed"], job.summary["checks"]) == (1, 2)
