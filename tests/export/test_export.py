import io
import json
import os
import runpy
import shutil
import tomllib
import zipfile

import pytest

from leanref.export.archive import zip_files
from leanref.export.bundle import is_prompt_only
from leanref.export.leaks import require_no_leaks
from leanref.files.hashing import pretty
from leanref.tracks.graph.tasks import graph_tasks
from leanref.verify.checks import verify
from support import SAMPLE, leanref, write_files
from tracks_support import edit_json, export, refusal


@pytest.fixture(scope="module")
def files():
    return export(harbor_image="python:3.12-slim")


def ids(data):
    return [json.loads(row)["id"] for row in data.splitlines()]


def test_an_export_is_reproducible_and_verifies(files, folder, tmp_path):
    for path in folder.rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert export(folder, harbor_image="python:3.12-slim") == files
    exported = write_files(tmp_path / "export", files)
    assert not verify(exported).problems and not verify(exported / "harbor").problems
    assert export(exported, harbor_image="python:3.12-slim") == files
    manifest = json.loads(files["manifest.json"])
    assert manifest["track_counts"] == {"natural-language": 14, "lean": 13, "graph-json": 6}
    assert not manifest["hidden_test"] and "provisional" in manifest["difficulty"]
    (exported / "questions.jsonl").write_bytes(files["questions.jsonl"].replace(b"Prove", b"Probe", 1))
    assert [problem.file for problem in verify(exported).problems] == ["questions.jsonl"]


def test_only_admitted_items_reach_reviewed_files_and_tasks(folder):
    for id in ("fm-001", "fm-g001"):
        shutil.rmtree(folder / "reviews" / id)
    files = export(folder, harbor_image="image")
    for name in ("reference", "questions", "graph-reference", "graph-questions"):
        left_out = set(ids(files[f"{name}.jsonl"])) - set(ids(files[f"reviewed-{name}.jsonl"]))
        assert left_out == {"fm-g001" if "graph" in name else "fm-001"}
    names = [*files, *zipfile.ZipFile(io.BytesIO(files["agent-tasks.zip"])).namelist()]
    assert names.count("tasks/fm-002/lean/prompt.json") == 2
    assert not [name for name in names if "/fm-001/" in name or "/fm-g001/" in name]


def test_harbor_needs_an_admitted_task_and_a_plain_image_name(folder):
    assert "is not the name of an image" in refusal(export, folder, harbor_image="a\nRUN b")
    shutil.rmtree(folder / "reviews")
    assert "admitted graph and Lean tasks, and there are none" in refusal(
        export, folder, harbor_image="image"
    )


def proof(core):
    return "/- " + core.row["lean_reference"].rpartition(":= by")[2] + " -/"


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        (
            "question",
            lambda core: "Hint: " + core.row["steps"][1].replace(" ", "\n "),
            "step 2 of fm-001's answer",
        ),
        ("title", lambda core: core.row["rubric"][1]["criterion"].upper(), "criterion 2 of fm-001's rubric"),
        ("context", proof, "the reference proof of fm-001"),
    ],
)
def test_an_answer_written_into_any_prompt_fails_the_export(folder, sample, field, text, message):
    edit_json(
        folder / "cores.json", lambda value: value["cores"][3].update({field: text(sample.cores["fm-001"])})
    )
    assert f"questions.jsonl: would hold {message}; nothing was exported" in refusal(export, folder)


def test_a_reviewers_words_reach_no_file(folder):
    note = json.loads((folder / "reviews/fm-001/1.json").read_bytes())["note"]
    edit_json(folder / "cores.json", lambda value: value["cores"][3].update(source_note=note))
    assert "reference.jsonl: would hold text from the review report reviews/fm-001/1.json" in refusal(
        export, folder
    )


@pytest.mark.parametrize("place", ["agent-tasks.zip", "harbor-graph-tasks.zip"])
def test_the_check_looks_inside_archives(sample, place):
    row = graph_tasks(sample)["fm-g001"].row
    report = (SAMPLE / "reviews/fm-001/1.json").read_bytes()
    bundle = {place: zip_files({"t/environment/a.json": pretty(row), "t/tests/b.json": report})}
    found = refusal(require_no_leaks, bundle, is_prompt_only, [], [row], {})
    assert f"{place}/t/environment/a.json: would hold the answer field answer" in found
    assert "the binding of fm-g001, which gives its answer away" in found
    assert "b.json: would hold the review report field" in found


@pytest.fixture
def cores_only(folder):
    for path in folder.glob("*graph*.json"):
        path.unlink()
    return folder


def test_a_public_item_or_family_cannot_be_relabelled(cores_only, sample):
    def hide(value):
        value["split"] = "hidden-test"
        value["cores"][0]["id"] = "renamed"

    edit_json(cores_only / "cores.json", hide)
    found = refusal(export, cores_only)
    assert "reviews/fm-002/1.json: fm-002 is public-dev here, so it cannot be relabelled as unseen" in found
    assert "renamed's family finite-sums is public-dev here" in found
    shutil.rmtree(cores_only / "reviews")
    earlier = [("old", core.row) for core in sample.cores.values()]
    assert "old: fm-002 is public-dev here" in refusal(export, cores_only, earlier=earlier)


def test_one_core_of_a_public_catalog_cannot_call_itself_unseen(cores_only):
    shutil.rmtree(cores_only / "reviews")
    edit_json(cores_only / "cores.json", lambda value: value["cores"][0].update(split="unseen"))
    assert "fm-001 is public-dev here, so it cannot be relabelled as unseen" in refusal(export, cores_only)


def test_an_exports_manifest_cannot_relabel_its_rows(files, tmp_path):
    edit_json(write_files(tmp_path, files) / "manifest.json", lambda value: value.update(split="hidden"))
    assert "cannot be relabelled as unseen" in str(verify(tmp_path).problems[0])


def test_export_asks_lean_where_a_snapshot_is_missing_and_leaves_the_catalog_alone(files, folder, tmp_path):
    (folder / "compiled-balance-graph.json").unlink()
    leanref("export", "--catalog", folder, "--output", tmp_path / "out", "--harbor", code=0)
    # These also hold the tasks' meanings, which only the command asks Lean for.
    alike = (
        name for name in files if not name.endswith("manifest.json") and not name.startswith("harbor-lean/")
    )
    assert all((tmp_path / "out" / name).read_bytes() == files[name] for name in alike)
    assert not (folder / "compiled-balance-graph.json").exists()


@pytest.fixture
def trial(files, tmp_path):
    """The exported scripts, run on an answer file as Harbor's two containers run them."""
    task = (
        write_files(tmp_path, {n: data for n, data in files.items() if n.startswith("harbor/fm-g001/")})
        / "harbor/fm-g001"
    )

    def reward(write):
        write(tmp_path / "answer.json", (task / "solution/answer.json").read_bytes())
        runpy.run_path(task / "environment/collect.py")["collect"](tmp_path / "answer.json", tmp_path)
        return runpy.run_path(task / "tests/verifier.py")["reward"](task / "tests", tmp_path)

    return reward


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (lambda path, oracle: path.write_bytes(oracle), 1),
        (lambda path, oracle: path.write_bytes(b""), 0),
        (lambda path, oracle: path.write_bytes(b"[" * 60_000), 0),
        (lambda path, oracle: path.write_bytes(oracle.replace(b"Sums", b"Chains")), 0),
        (lambda path, oracle: path.write_bytes(oracle.replace(b'"attempt": 1', b'"attempt": true')), 0),
        (lambda path, oracle: path.write_bytes(oracle.replace(b"{", b'{"id": "x",', 1)), 0),
        (lambda path, oracle: path.write_bytes(oracle + b" " * 65_536), 0),
        (lambda path, oracle: path.symlink_to("harbor/fm-g001/solution/answer.json"), 0),
        (lambda path, oracle: os.mkfifo(path), 0),
        (lambda path, oracle: path.mkdir(), 0),
    ],
)
def test_the_harbor_verifier_rewards_only_the_right_answer(trial, write, expected):
    assert trial(write) == expected


def test_a_harbor_task_has_a_separate_verifier_and_no_answer_in_the_agents_image(files):
    config = tomllib.loads(files["harbor/fm-g001/task.toml"].decode())
    assert (config["verifier"]["environment_mode"], config["agent"]["user"]) == ("separate", "bench")
    prompt = json.loads(files["harbor/fm-g001/environment/app/prompt.json"])
    assert "prompt_sha256" in prompt and not prompt.keys() & {"answer", "binding_sha256", "operation"}
