"""`leanref up`, and the commands that talk to it."""

import csv
import json
import signal
import socket
import sys

import httpx
import psutil
import pytest

from leanref.catalog.snapshot import snapshot_catalog
from leanref.client import Client, NotFound
from leanref.errors import Fault
from leanref.files.tree import MemoryObjects
from leanref.render.progress import ProgressBar
from leanref.settings import load_settings
from leanref.wire import Options
from leanref.workflows.batch import submit_lines
from leanref.workflows.batch_file import read_batch
from leanref.workflows.running import Runner
from services import eventually, free_port, running_service
from support import SAMPLE, leanref, leanref_json, write_files

GOOD, BAD = "theorem t : 1 + 1 = 2 := rfl\n", "theorem t : 1 + 1 = 3 := rfl\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def client(service, monkeypatch):
    monkeypatch.setenv("LEANREF_SERVER", service.url)
    with Client(service.url) as connected:
        yield connected


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_up_leaves_nothing_running(tmp_path, number):
    with running_service(tmp_path) as service, Client(service.url) as client:
        job = client.submit({"kind": "check-lean", "files": [{"id": "a", "source": "#eval IO.sleep 500000"}]})
        eventually(lambda: client.job(job.id).state == "running")
        family = psutil.Process(service.process.pid).children(recursive=True)
        assert len(family) >= 3
        service.process.send_signal(number)
        assert service.process.wait(60) == (-number if number == signal.SIGKILL else 0)
        eventually(lambda: all(map(is_gone, family)), 20)
        assert "Traceback" not in service.log.read_text()


def test_up_runs_a_command_and_exits_with_its_code():
    script = "import os, sys; print(os.environ['LEANREF_SERVER']); sys.exit(7)"
    url = leanref("up", "--port", "0", "--", sys.executable, "-c", script, code=7).stdout.strip()
    with pytest.raises(httpx.ConnectError):
        httpx.get(url)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in leanref("up", "--port", taken.getsockname()[1], code=2).stderr


def test_with_no_sandbox_a_check_is_retried_and_then_an_error(tmp_path):
    broken = {
        "LEANREF_SANDBOX": "docker",
        "DOCKER_HOST": f"unix://{tmp_path}/none",
        "LEANREF_MAX_ATTEMPTS": 3,
    }
    with running_service(tmp_path / "home", **broken) as service:
        file = write_files(tmp_path, {"A.lean": GOOD}) / "A.lean"
        assert leanref_json("check", file, "--server", service.url, code=3)["items"][0]["verdict"] == "error"
        assert "leanref_retries_total 2.0" in httpx.get(f"{service.url}/metrics").text


def test_an_absent_service_is_our_fault():
    with Client(f"http://127.0.0.1:{free_port()}", patience=0) as client, pytest.raises(Fault, match="reach"):
        client.counts()


def test_the_service_and_a_local_run_agree_and_nothing_is_uploaded_twice(client, monkeypatch):
    remote = leanref_json("check", SAMPLE, code=0)
    objects = MemoryObjects()
    snapshot_catalog(SAMPLE, objects).save()
    added = objects.put(b"a file that is new")
    assert client.upload_missing(objects.held) == [added]
    monkeypatch.delenv("LEANREF_SERVER")
    assert leanref_json("check", SAMPLE, code=0)["result_sha256"] == remote["result_sha256"]


def test_the_jobs_commands(client, tmp_path):
    file = write_files(tmp_path, {"Bad.lean": BAD}) / "Bad.lean"
    name = leanref(
        "check", file, "--no-wait", "--label", "suite=jobs", "--priority", "5", code=0
    ).stdout.strip()
    assert "compile-error" in leanref("jobs", "wait", name, code=1).stdout
    shown = leanref_json("jobs", "show", name, code=0)
    assert (shown["state"], shown["priority"]) == ("completed", 5)
    assert [job["id"] for job in leanref_json("jobs", "list", "--label", "suite=jobs", code=0)] == [name]
    assert "1 failed" in leanref("jobs", "list", "--state", "completed", code=0).stdout
    assert leanref_json("jobs", "retry", name, code=1)["result_sha256"] == shown["result_sha256"]
    leanref("jobs", "download", name, "--output", tmp_path / "result", code=0)
    leanref("verify", tmp_path / "result", code=0)
    assert "is completed" in leanref("jobs", "cancel", name, code=0).stderr
    assert "no job" in leanref("jobs", "show", "0" * 24, code=2).stderr
    assert leanref_json("jobs", "prune", "--older-than", "0", "--dry-run", code=0)["jobs"] >= 2
    assert client.job(name)
    leanref("jobs", "prune", "--older-than", "0", code=0)
    with pytest.raises(NotFound):
        client.job(name)


def batch_file(folder, rows, encoding="utf-8"):
    write_files(
        folder,
        {"Good é.lean": GOOD.encode("utf-16"), "lean/Bad.lean": BAD, "T.lean": GOOD.replace("rfl", "sorry")},
    )
    (folder / "jobs.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), encoding, newline="")
    return folder / "jobs.jsonl"


def test_a_batch_of_mixed_kinds(client, tmp_path):
    rows = [
        {"kind": "check-lean", "files": ["Good é.lean", {"id": "bad", "path": "lean\\Bad.lean"}]},
        {
            "kind": "grade-lean",
            "target": "T.lean",
            "solution": "Good e\u0301.lean",
            "labels": {"model": "=cmd()"},
        },
        {"kind": "graph-grade", "catalog": str(SAMPLE), "self_test": True},
    ]
    file, before = batch_file(tmp_path, rows, "utf-16"), client.counts()
    assert "3 jobs" in leanref("batch", file, "--dry-run", code=0).stdout
    assert client.counts() == before
    results = [json.loads(row) for row in leanref("batch", file, code=1).stdout.splitlines()]
    assert [(row["line"], row["passed"], row["failed"]) for row in results] == [
        (1, 1, 1),
        (3, 1, 0),
        (5, 0, 0),
    ]
    assert [item["verdict"] for item in results[0]["result"]["items"]] == ["passed", "failed"]
    assert "byte-order mark" in results[0]["result"]["items"][0]["diagnostics"][0]["message"]
    leanref("batch", batch_file(tmp_path, rows), "--output", tmp_path / "out.csv", code=1)
    table = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["job_id"] for row in table] == [row["job_id"] for row in results]
    assert not any(cell.startswith("=") for row in table for cell in row.values())


def test_an_interrupted_batch_resumes_without_duplicates(client, tmp_path):
    file = batch_file(tmp_path, [{"kind": "check-lean", "files": ["Good é.lean"]}] * 130)
    lines = read_batch(file, MemoryObjects(), Options(), load_settings())

    def interrupt(announcement):
        """The batch is announced once its first part is accepted."""
        raise KeyboardInterrupt(announcement.split()[1].rstrip(":"))

    with pytest.raises(KeyboardInterrupt) as stopped:
        submit_lines(
            client, lines, str(file), False, Runner(load_settings(), Options(), interrupt, ProgressBar)
        )
    batch_id = str(stopped.value)
    first = [job.id for job in client.jobs(batch_id=batch_id)][::-1]
    assert client.batch(batch_id).total == len(first) == 100
    results = [json.loads(row) for row in leanref("batch", file, code=0).stdout.splitlines()]
    assert [row["job_id"] for row in results[:100]] == first
    assert client.batch(batch_id).counts.completed == len(results) == 130


def test_every_bad_line_of_a_batch_is_reported_and_nothing_is_sent(client, tmp_path):
    rows = [
        {"kind": "check-lean", "files": ["Good é.lean"]},
        {"kind": "chek"},
        [],
        {"kind": "check-lean", "files": ["No.lean"]},
    ]
    before = client.counts()
    errors = leanref("batch", batch_file(tmp_path, rows), code=2).stderr.splitlines()
    assert [error.split("jobs.jsonl:")[1][0] for error in errors] == ["3", "5", "7"]
    assert client.counts() == before


def check_snippets(service, *codes, **options):
    snippets = [{"id": f"snippet {n}", "code": code} for n, code in enumerate(codes)]
    return httpx.post(
        f"{service.url}/api/check", content=json.dumps({"snippets": snippets, **options}), timeout=300
    )


def kimina_class(result):
    """The order in which Kimina's client classes a result."""
    assert ("error" in result) != ("response" in result)
    if "error" in result:
        return "timeout_error" if "timed out" in result["error"] else "server_error"
    if any(message["severity"] == "error" for message in result["response"].get("messages", ())):
        return "lean_error"
    return "sorry" if result["response"].get("sorries") else "valid"


def test_kimina_never_reads_as_valid_what_did_not_pass(service):
    cases = {
        GOOD: "valid",
        "": "valid",
        BAD: "lean_error",
        "theorem t : 1 = 2 := by sorry": "sorry",
        "theorem t : 1 = 2 := sorryAx _ false": "sorry",
        "axiom cheat : False\ntheorem t : 1 = 2 := cheat.elim": "lean_error",
        "#exit\n" + BAD: "lean_error",
        "import NoSuchModule": "lean_error",
        "#eval IO.sleep 500000": "timeout_error",
        "-- \ud835": "server_error",
        " " * (5 << 20): "server_error",
    }
    results = check_snippets(service, *cases, timeout=5, infotree=None).json()["results"]
    assert [result["id"] for result in results] == [f"snippet {n}" for n in range(len(cases))]
    assert [kimina_class(result) for result in results] == list(cases.values())
    assert results[3]["response"]["sorries"][0]["goal"] == "⊢ 1 = 2"


def test_kimina_s_own_self_test_and_refusals(service):
    assert httpx.get(f"{service.url}/health").json() == {"status": "ok"}
    [result] = check_snippets(service, "#check Nat").json()["results"]
    place = {"pos": {"line": 1, "column": 0}, "endPos": {"line": 1, "column": 6}}
    assert result["response"]["messages"] == [{"severity": "info", **place, "data": "Nat : Type"}]
    # Hilbert asks for an info tree, reads only the messages, and knows a sorry only by these words.
    good, unproved = check_snippets(service, GOOD, "theorem t : 1 = 2 := sorry", infotree="original").json()[
        "results"
    ]
    assert good["response"] == {"env": 0}
    assert {
        "severity": "warning",
        "pos": {"line": 1, "column": 0},
        "data": "declaration uses 'sorry'",
    } in unproved["response"]["messages"]
    assert check_snippets(service).status_code == 422
