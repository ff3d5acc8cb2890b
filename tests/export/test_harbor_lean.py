"""The exported scripts run here as Harbor's two containers run them, with real Lean."""

import json
import os
import runpy
import sys
import tomllib
from pathlib import Path

import pytest

from forging import hash_again
from leanref.export import harbor_lean
from leanref.files.hashing import jsonl, sha256
from leanref.verify.checks import verify
from leanref.verify.harbor import released_lean_hashes
from support import leanref, leaves_the_quick_tier, write_files
from tracks_support import export

TASK = "harbor-lean/fm-003"


@pytest.fixture(scope="module")
def files():
    return export(harbor_image="python:3.12-slim", harbor_tag="registry.example/tasks:1")


@pytest.fixture
def trial(tmp_path_factory, monkeypatch):
    """Gives the text of reward.txt, for an agent that `write` stands for."""
    leaves_the_quick_tier("Lean")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def reward(task, write, tamper=lambda handoff: None):
        work = tmp_path_factory.mktemp("trial")
        write(work / "Solution.lean")
        runpy.run_path(task.parent / harbor_lean.COLLECTOR)["collect"](work / "Solution.lean", work, 1000)
        tamper(work)
        try:
            runpy.run_path(task / "tests/verifier.py")["verify"](task / "tests", work, work / "logs")
        except (SystemExit, OSError):
            assert (work / "logs/reward.txt").read_text() == "nan\n"
        return (work / "logs/reward.txt").read_text().strip()

    return reward


def copy_of(file):
    return lambda path: path.write_bytes(file.read_bytes())


def test_only_a_proof_earns_a_reward_and_a_fault_earns_no_zero(files, trial, tmp_path, monkeypatch):
    task = write_files(tmp_path, files) / TASK
    reference = task / "solution/Solution.lean"
    assert trial(task, copy_of(reference)) == "1"
    assert trial(task, copy_of(task / "environment/Solution.lean")) == "0"
    assert trial(task, lambda path: None) == "0"
    assert trial(task, lambda path: path.symlink_to(reference)) == "0"
    assert trial(task, lambda path: path.write_bytes(reference.read_bytes() + b"-- \xff")) == "0"
    assert trial(task, lambda path: path.write_bytes(reference.read_bytes() + b" " * 1000)) == "0"

    def link(handoff):
        (handoff / "answer.bin").unlink()
        (handoff / "answer.bin").symlink_to(reference)

    assert trial(task, copy_of(reference), link) == "nan"
    monkeypatch.setenv("LEANREF_LEAN", str(tmp_path))
    assert trial(task, copy_of(reference)) == "nan"


def test_a_task_names_its_image_and_only_its_verifier_has_the_reference(files, sample):
    config = tomllib.loads(files[f"{TASK}/task.toml"].decode())
    verifier = config["verifier"]
    images = [config["environment"]["docker_image"], verifier["environment"]["docker_image"]]
    assert images == ["registry.example/tasks:1", "registry.example/tasks:1-verifier"]
    assert verifier["environment_mode"] == "separate"
    start = f"{TASK}/tests/"
    tests = {name.removeprefix(start): data for name, data in files.items() if name.startswith(start)}
    assert verifier["env"] == {"TASK_TESTS": harbor_lean.digest(tests)}
    assert "user" not in verifier and "user" not in verifier["collect"][0]
    cores = [core for core in sample.cores.values() if core.lean_enabled]
    assert json.loads(files["harbor-lean/adapter-manifest.json"])["task_ids"] == [core.id for core in cores]
    tasks = {name: data for name, data in files.items() if name.startswith("harbor-lean/")}
    seen = b"".join(
        data for name, data in tasks.items() if not {"tests", "solution"} & {*name.split("/")[2:3]}
    )
    assert b"def sumTo" in seen
    for core in cores:
        assert core.row["lean_reference"].rpartition(":= by")[2].encode() not in seen
    assert files[f"{TASK}/tests/catalog/reference.jsonl"].count(b"\n") == 1


def test_todays_scripts_are_listed_so_that_later_releases_accept_them():
    for path, data in harbor_lean.current_scripts().items():
        assert sha256(data) in released_lean_hashes()[path], f"add the hash of {path} to verify/harbor.py"


@pytest.mark.parametrize("name", ["tests/verifier.py", "environment/Solution.lean", "tests/more.py"])
def test_an_edited_task_does_not_verify(files, tmp_path, name):
    write_files(tmp_path, files | {f"{TASK}/{name}": b"edited"})
    hash_again(tmp_path)
    assert f"{TASK}/{name}" in {problem.file for problem in verify(tmp_path).problems}


def test_a_datasets_problems_become_tasks(trial, tmp_path):
    asked = "abbrev answer : Nat := {}\ntheorem t : answer * 0 = 0 := {}\n"
    rows = [
        {"name": "A/b", "formal_statement": asked.format("sorry", "sorry"), "answer": "42"},
        {"name": "a b", "formal_statement": "theorem t : 1 < 2 := by"},
        {"name": "broken", "formal_statement": "theorem t : 1 < := by"},
    ]
    write_files(tmp_path, {"set.jsonl": jsonl(rows)})
    command = ("export", "--problems", "set.jsonl", "--output", "out")
    assert "or --problems and --harbor" in leanref(*command, cwd=tmp_path, code=2).stderr
    assert "broken" in leanref(*command, "--harbor", cwd=tmp_path, code=0).stderr
    assert not verify(tmp_path / "out").problems
    tasks = [file.parent for file in tmp_path.glob("out/harbor-lean/*/task.toml")]
    [task] = [task for task in tasks if (task / "tests/Answer.lean").exists()]
    assert len(tasks) == 2
    assert (
        "42" not in (task / "instruction.md").read_text() + (task / "environment/Solution.lean").read_text()
    )
    assert trial(task, lambda path: path.write_text(asked.format("42", "Nat.mul_zero _"))) == "1"
    assert trial(task, lambda path: path.write_text(asked.format("41", "Nat.mul_zero _"))) == "0"


def test_an_image_is_built_only_for_lean_tasks(tmp_path):
    assert "has no Lean tasks for Harbor" in leanref("harbor-image", tmp_path, code=2).stderr
