"""`verify --regrade`, with real Lean."""

import json

import pytest

from forging import edit, hash_again, load
from leanref.files.hashing import jsonl, pretty
from support import leaves_the_quick_tier, write_files

TARGET = "theorem t : 1 + 1 = 2 := sorry\n"
PROOF = "theorem t : 1 + 1 = 2 := rfl\n"


@pytest.fixture(autouse=True)
def needs_lean():
    leaves_the_quick_tier("Lean")


@pytest.fixture
def texts(tmp_path):
    write_files(
        tmp_path, {"T.lean": TARGET, "S.lean": PROOF, "Wrong.lean": "theorem t : 1 + 1 = 2 := trivial"}
    )
    return lambda solution="S.lean": ("--target", tmp_path / "T.lean", "--solution", tmp_path / solution)


def set_verdict(folder, verdict, reason):
    def change(result):
        (item,) = result["items"]
        result["summary"] |= {item["verdict"]: 0, verdict: 1}
        item |= {"verdict": verdict, "reason": reason}

    edit(folder / "result.json", change)
    hash_again(folder)


def causes(findings):
    return {one["id"]: one["cause"] for one in findings["regrade"]["differences"]}


def test_a_forged_verdict_is_found_by_grading_again(command, texts, tmp_path):
    out = tmp_path / "out"
    command("grade-lean", *texts("Wrong.lean"), "--output", out, code=1)
    set_verdict(out, "passed", None)
    assert "items[].verdict" in command("verify", out, "--json")["unchecked_parts"]["result.json"]
    found = command("verify", out, "--regrade", *texts("Wrong.lean"), "--json", code=1)
    assert (causes(found), found["regrade"]["checker_changes"]) == ({"Wrong.lean": "verdict"}, {})
    assert "was checked with other inputs" in command("verify", out, "--regrade", *texts(), code=1)
    assert "give --target and --solution" in command("verify", out, "--regrade", code=2)


def test_a_newer_checker_is_told_from_a_changed_verdict(command, texts, copy, tmp_path):
    pair = copy("pair")
    body = write_files(
        tmp_path, {"job.json": pretty({"kind": "grade-lean", "target": TARGET, "solution": PROOF})}
    )
    found = command("verify", pair, "--regrade", "--request", body / "job.json", "--json")
    assert (causes(found), list(found["regrade"]["checker_changes"])) == ({}, ["driver"])
    assert found["unchecked_parts"]["result.json"] == ["driver_sha256"]
    set_verdict(pair, "failed", "kernel")
    assert causes(command("verify", pair, "--regrade", *texts(), "--json", code=1)) == {
        "Solution.lean": "checker"
    }
    set_verdict(pair, "limit", "timeout")
    assert causes(command("verify", pair, "--regrade", *texts(), "--json", code=3)) == {
        "Solution.lean": "undecided"
    }


def test_a_run_is_graded_again_from_the_responses_beside_it(made, command, tmp_path):
    metadata = load(made / "run/run-metadata.json") | {"task_ids": ["fm-001"], "samples": 2}
    right = load(made / "run/responses.jsonl")[0]
    rows = [right, right | {"attempt": 2, "response": "by sorry"}]
    write_files(tmp_path, {"run.json": pretty(metadata), "responses.jsonl": jsonl(rows)})
    out, catalog = tmp_path / "out", ("--catalog", made / "export", "--project", made / "catalog")
    run = ("--run-metadata", tmp_path / "run.json", "--submissions", tmp_path / "responses.jsonl")
    command("grade-lean", *catalog, *run, "--output", out)
    found = command("verify", out, "--regrade", *catalog, "--json")
    assert (found["regrade"]["items"], list(found["unchecked_parts"])) == (2, ["execution.json"])
    edit(out / "graded.jsonl", lambda graded: graded[1].update(source=graded[0]["source"]))
    hash_again(out)
    assert "graded_sha256 does not follow" in command("verify", out, code=1)


def test_an_evaluation_is_graded_again_from_its_folder_alone(evaluated, copy, command):
    def exchange(rows):
        for field in ("verdict", "reason"):
            rows[1][field], rows[2][field] = rows[2][field], rows[1][field]

    folder = copy("evaluation")
    (folder / "signature.json").unlink()
    edit(folder / "samples.jsonl", exchange)
    hash_again(folder)
    command("verify", folder)
    found = command("verify", folder, "--regrade", "--json", code=1)
    assert causes(found) == {"easy#2": "verdict", "easy#3": "verdict"}, json.dumps(found["regrade"])
