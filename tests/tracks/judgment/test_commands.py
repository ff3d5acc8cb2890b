import codecs
import json
import shutil
import subprocess
import sys

import httpx
import pytest

from services import running_service
from support import ROOT, leanref, leanref_json

SAMPLE = ROOT / "examples" / "judgment-record"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """An export of the sample, and the example's run on it."""
    folder = tmp_path_factory.mktemp("my rün")
    leanref(
        "judgment", "export", "--record", SAMPLE, "--output", folder / "ex", env={"PYTHONHASHSEED": 1}, code=0
    )
    subprocess.run(
        [sys.executable, ROOT / "examples/answer_judgment.py", folder / "ex", folder / "run"], check=True
    )
    return folder


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


def grading(work, run=None):
    run = run or work / "run"
    files = ["--submissions", run / "responses.jsonl", "--run-metadata", run / "run.json"]
    return ["judgment", "grade", "--export", work / "ex", *files]


def test_another_process_exports_the_same_bytes_and_overwrites_nothing(work, tmp_path):
    command = ["judgment", "export", "--record", SAMPLE, "--output", tmp_path]
    assert leanref_json(*command, env={"PYTHONHASHSEED": 2}, code=0)["counts"]["sampled"] == {
        "agree": 7,
        "outcome": 7,
    }
    assert (tmp_path / "manifest.json").read_bytes() == (work / "ex/manifest.json").read_bytes()
    leanref("verify", tmp_path, code=0)
    assert "never overwritten" in leanref(*command, code=2).stderr


def test_leak_check(work, tmp_path):
    assert leanref_json("judgment", "leak-check", work / "ex", code=0)["leaks"] == []
    note = next(shutil.copytree(work / "ex", tmp_path / "ex").rglob("Graphs.md"))
    note.write_text(note.read_text().replace("tags:", "ruling: promote\ntags:"))
    assert f"{note}:2: has a verdict" in leanref("judgment", "leak-check", tmp_path / "ex", code=1).stdout
    assert "is not a judgment export" in leanref("judgment", "leak-check", SAMPLE, code=2).stderr


def test_a_run_through_the_api_and_a_worker_equals_a_local_one(work, service, tmp_path):
    remote = leanref_json(*grading(work), "--server", service.url, code=0)
    report = remote["report"]
    for family in ("agree", "outcome"):
        assert report["families"][family]["tier_difference"]["captures"] == 7
        assert report["families"][family]["t2"]["best_constant"]["balanced_accuracy"] == 0.5
    assert report["disagreement"]["t1"]["captures"] == 6
    assert report["disagreement"]["t1"]["differing"]
    text = leanref(*grading(work), "--output", tmp_path / "report", code=0).stdout
    for part in (
        remote["result_sha256"],
        "t2 - t1",
        "in agree only",
        "best constant",
        "one judge",
        "Apache-2.0",
    ):
        assert part in text
    leanref("verify", tmp_path / "report", code=0)


def test_files_as_people_save_them_give_the_same_result(work, service, tmp_path):
    rows = [json.loads(row) for row in (work / "run/responses.jsonl").read_text().splitlines()]
    metadata = (work / "run/run.json").read_text().replace("+00:00", "Z")
    (tmp_path / "responses.jsonl").write_bytes(
        json.dumps(rows, indent=1).replace("\n", "\r\n").encode("utf-16")
    )
    (tmp_path / "run.json").write_bytes(codecs.BOM_UTF8 + metadata.encode())
    clean = leanref_json(*grading(work), code=0)["result_sha256"]
    for where in ([], ["--server", service.url]):
        assert leanref_json(*grading(work, tmp_path), *where, code=0)["result_sha256"] == clean


def test_a_bad_run_is_refused_with_file_and_line(work, service, tmp_path):
    run = shutil.copytree(work / "run", tmp_path / "run")
    responses = run / "responses.jsonl"
    responses.write_text(
        "\n" + responses.read_text().replace('"attempt": 1', '"attempt": 1, "attempt": 2', 1)
    )
    for where in ([], ["--server", service.url]):
        assert f"{responses}:2: duplicate key" in leanref(*grading(work, run), *where, code=2).stderr
    unknown = dict.fromkeys(["reference", "submissions", "run_metadata"], "0" * 64)
    assert httpx.post(f"{service.url}/v1/jobs", json={"kind": "judgment-grade", **unknown}).status_code == 422
