"""`leanref mcp`, through the MCP SDK's own client."""

import json
import shutil
from contextlib import suppress

import anyio
import psutil
import pytest
from mcp import MCPError

from agents import RIGHT, SLOW, over_stdio, repair_and_run_out, write_problems
from leanref.files.sealing import MANIFEST, seal
from leanref.results.episodes import Frozen
from leanref.settings import load_settings
from leanref.store import Store
from leanref.tracks.episodes.report import build_report
from leanref.tracks.episodes.verify import steps_in
from services import eventually
from support import SAMPLE, leanref, leanref_json, leaves_the_quick_tier, write_files


async def killed_while_submitting(problems, output):
    def recorded():
        with Store(load_settings()) as store:
            return store.steps.rows(1, task=2)

    async def submit(agent):
        with pytest.raises(MCPError):
            await agent.call("submit", "hard", SLOW)

    async with over_stdio(problems, "--checks", 2, "--output", output) as agent:
        await repair_and_run_out(agent)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(submit, agent)
            [row] = await anyio.to_thread.run_sync(eventually, recorded)
            assert row.verdict is None
            for child in psutil.Process().children():
                with suppress(psutil.NoSuchProcess):
                    if str(output) in child.cmdline():
                        child.kill()


async def resumed(problems, output):
    async with over_stdio(problems, "--checks", 2, "--output", output, mode="legacy") as agent:
        assert "a submission is final" in await agent.refusal("submit", "hard", "omega")
        task = await agent.use("get_task", "hard")
        assert (task["last_source"], task["last_feedback"]["verdict"]) == (SLOW, "passed")


@pytest.fixture(scope="module")
def finished(tmp_path_factory, cheap_sandbox):
    leaves_the_quick_tier("Lean")
    folder = tmp_path_factory.mktemp("episodes")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEANREF_HOME", str(folder / "home"))
        for session in (killed_while_submitting, resumed):
            anyio.run(session, write_problems(folder), folder / "run")
    return folder


def test_a_run_that_was_killed_is_finished_scored_and_verified(finished):
    report = leanref_json("episodes", "show", finished / "run")
    assert (report["closed"], report["summary"]["checks"]) == (True, 4)
    assert report["score"]["pass_at_k"] == {"1": pytest.approx(2 / 3)}
    assert report["solved_by_checks"] == pytest.approx([1 / 3, 1 / 3, 2 / 3])
    assert "0.333 within 0, 0.667 within 2" in leanref("episodes", "show", finished / "run").stdout
    for path in ("run", "run/episodes.json"):
        assert "one chain of hashes" in leanref("verify", finished / path, code=0).stdout


def test_other_settings_do_not_resume_a_run(finished):
    command = "mcp", finished / "problems.jsonl", "--output", finished / "run"
    said = leanref(*command, "--checks", 3, env={"LEANREF_HOME": finished / "home"}, code=2).stderr
    assert "frozen with other values of: budget" in said
    assert "set LEANREF_HOME as it was" in leanref(*command, "--checks", 2, code=2).stderr


def edited(finished, copy, name, change):
    """With its manifest made to match."""
    files = {path.name: path.read_bytes() for path in (finished / "run").iterdir() if path.name != MANIFEST}
    new = change(files[name])
    assert new != files[name]
    return write_files(copy, seal(files | {name: new}))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "steps.jsonl",
            lambda data: data.replace(b"nothing", b"anything"),
            "steps.jsonl:2: this step does not follow",
        ),
        (
            "steps.jsonl",
            lambda data: data.split(b"\n", 1)[1],
            "steps.jsonl:1: this step does not follow frozen.json",
        ),
        ("steps.jsonl", lambda data: data.replace(b"sleep 2500", b"skip"), "last_step does not follow"),
        ("steps.jsonl", lambda data: data + data.splitlines(True)[-1], "steps.jsonl:8: this step"),
        ("steps.jsonl", lambda data: data[:-20], "steps.jsonl:7: is not a step"),
        (
            "frozen.json",
            lambda data: data.replace(b'"checks": 2', b'"checks": 1'),
            "does not follow frozen.json",
        ),
        ("tasks.jsonl", lambda data: data.replace(b"1237", b"3"), "does not follow from tasks.jsonl"),
        (
            "episodes.json",
            lambda data: data.replace(b'"solved": 2', b'"solved": 3'),
            "score.solved does not follow",
        ),
    ],
)
def test_an_edited_run_does_not_verify(finished, tmp_path, name, change, cause):
    done = leanref("verify", edited(finished, tmp_path, name, change), code=1)
    assert cause in done.stdout + done.stderr


def test_a_forgery_with_a_whole_chain_is_found_by_grading_again(finished, tmp_path):
    files = {path.name: path.read_bytes() for path in (finished / "run").iterdir() if path.name != MANIFEST}
    files["steps.jsonl"] = files["steps.jsonl"].replace(b"sleep 2500\\n  omega", b"rfl")
    report = build_report(
        Frozen.model_validate_json(files["frozen.json"]), steps_in(files["steps.jsonl"]), True
    )
    forged = write_files(tmp_path, seal(files | {"episodes.json": report.as_bytes()}))
    leanref("verify", forged, code=0)
    done = leanref("verify", forged, "--regrade", code=1)
    assert "hard#1 is recorded as passed, and is now failed" in done.stdout + done.stderr
    assert "swap#1" not in done.stdout + done.stderr


def test_a_catalogs_episodes_show_no_reference_and_other_budgets_are_not_ranked(tmp_path):
    leaves_the_quick_tier("Lean")
    core = next(
        one for one in json.loads((SAMPLE / "cores.json").read_text())["cores"] if "source_file" in one
    )
    name, module = core["id"], core["source_file"].removesuffix(".lean").replace("/", ".")
    reference = leanref("catalog", "show", name, "--catalog", SAMPLE, "--reference", code=0).stdout

    async def work(output, checks):
        async with over_stdio(SAMPLE, "--only", name, "--checks", checks, "--output", output) as agent:
            if checks:
                peeked = await agent.use("scratch", name, f"import {module}\n#print {core['declaration']}")
                assert "holds the reference proof" in peeked["messages"][0]["text"]
                asked = await agent.use("scratch", name, "\n#check Nat.add_comm\nexample : 1 = 1 := sorry")
                shown = [(one["severity"], one["line"]) for one in asked["messages"]]
                assert (asked["verdict"], shown[:2]) == ("compiled", [("goal", 3), ("info", 2)])
                assert "did you mean" in await agent.refusal("check", name[:-1], RIGHT)
            assert (await agent.use("submit", name, reference))["verdict"] == "passed"

    for checks in (0, 2):
        anyio.run(work, tmp_path / f"with-{checks}", checks)
    assert leanref_json("episodes", "show", tmp_path / "with-2")["summary"]["scratch"] == 2
    assert (
        "tasks are the catalog's"
        in leanref("verify", tmp_path / "with-2", "--catalog", SAMPLE, code=0).stdout
    )
    assert (
        "budget_checks is 0 in" in leanref("compare", tmp_path / "with-0", tmp_path / "with-2", code=2).stderr
    )
    leanref("compare", tmp_path / "with-2", shutil.copytree(tmp_path / "with-2", tmp_path / "again"), code=0)
