"""`leanref site`, on what an earlier release stored and on a benchmark that is repaired."""

import html
import json
import re
import shlex
import shutil
from dataclasses import replace

import pytest

from catalogs import write_catalog
from leanref.files.hashing import jsonl, pretty
from leanref.render.site import site_files
from leanref.settings import load_settings
from leanref.tracks.dataset.problems import DatasetLayout
from leanref.workflows.site.boards import arrange
from leanref.workflows.site.releases import read_release
from releases import unpack
from support import leanref, write_files


def pages_of(site):
    return {path.relative_to(site).as_posix(): path.read_text("utf-8") for path in site.rglob("*.html")}


def text_of(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.partition("<body>")[2])).split())


def commands_of(page):
    return [shlex.split(html.unescape(line)) for line in re.findall("<pre>leanref (.*?)</pre>", page)]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpack("fe8f31b", tmp_path_factory.mktemp("stored"))


def test_an_exports_site_has_each_track_and_no_answer(stored, tmp_path):
    shutil.copy(stored / "prose/prose-score.json", stored)
    runs = ["<b>a&b=run", "graph", "marked=prose-score.json"]
    for site in ("site", "again"):
        leanref("site", "export", *runs, "--output", tmp_path / site, cwd=stored, code=0)
    pages = pages_of(tmp_path / "site")
    assert pages == pages_of(tmp_path / "again")
    score = json.loads((stored / "run/result.json").read_bytes())["score"]
    assert f"1 <b>a&b {100 * score['points'] / score['max_points']:.1f}%" in text_of(pages["index.html"])
    assert all(title in pages["index.html"] for title in ("Graph questions", "Answers in prose"))
    everything = " ".join(map(text_of, pages.values()))
    for name, page in pages.items():
        assert "<b>a&b" not in page and "<script" not in page and str(stored) not in page
        for link in re.findall('href="(.*?)"', page):
            assert ((tmp_path / "site" / name).parent / link).is_file()
    for file in ("reference.jsonl", "graph-reference.jsonl"):
        for row in map(json.loads, (stored / "export" / file).read_bytes().splitlines()):
            proof = row.get("lean_reference", "").removeprefix(row.get("lean_task", ""))
            secrets = [row["binding_sha256"], proof, row.get("lean_explanation", "")]
            assert not [one for one in secrets if len(one) > 30 and " ".join(one.split()) in everything]
    commands = commands_of(pages["verify.html"])
    assert len(commands) == 4
    for words in commands:
        leanref(*(word for word in words if word != "--regrade"), cwd=stored, code=0)


def test_a_datasets_site_shows_solutions_only_if_asked_and_never_a_true_answer(stored, tmp_path):
    rows = list(map(json.loads, (stored / "inputs/problems.jsonl").read_bytes().splitlines()))
    asking = {
        "name": "x/../y",
        "statement": "abbrev x_solution : Nat := sorry\ntheorem x : x_solution = 2 * 3",
    }
    write_files(
        tmp_path,
        {
            "v2.jsonl": jsonl([*rows, asking | {"answer": "86421"}]),
            "v3.jsonl": jsonl([*rows[1:], asking | {"answer": "97531"}]),
        },
    )
    versions = ["--previous", "inputs/problems.jsonl", "--previous", tmp_path / "v2.jsonl"]
    leanref(
        "site", tmp_path / "v3.jsonl", "evaluation", *versions, "--output", tmp_path / "a", cwd=stored, code=0
    )
    pages = pages_of(tmp_path / "a")
    changes = text_of(pages["changes.html"])
    assert "Since version v2.jsonl: 1 changed, 1 removed. x/../y changed. Its true answer changed." in changes
    assert "1 evaluation" in changes and "No run has been graded" in pages["index.html"]
    assert not re.search("86421|97531|A passing answer", "".join(pages.values()))

    runs = ["evaluation", "evaluation-parquet", "dataset", "--solutions"]
    leanref("site", "inputs/problems.jsonl", *runs, "--output", tmp_path / "b", cwd=stored, code=0)
    results = json.loads((stored / "evaluation/evaluation.json").read_bytes())["results"]
    shown = "".join(pages_of(tmp_path / "b").values())
    for name in ("evaluation", "evaluation-parquet"):
        assert shown.count(f"A passing answer by {name}<") == sum(row["passed"] > 0 for row in results) > 0


def test_a_split_that_is_not_public_keeps_its_texts(stored):
    public = read_release(stored / "export", DatasetLayout(), load_settings())
    earlier = {key: replace(task, text=f"{task.text} once") for key, task in public.tasks.items()}
    for is_public in (True, False):
        versions = arrange([replace(public, tasks=earlier), replace(public, is_public=is_public)], [])
        shown = b"".join(site_files("Title", versions).values())
        assert b"fm-001" in shown and (b"sumTo" in shown) == (b" once" in shown) == is_public


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["catalog", "run"], "make a release of it with `leanref export`"),
        (["export", "check"], "is not the result of grading a run"),
        (["export", "pair", "--solutions"], "is not the result of grading a run"),
        (["export", "evaluation"], "leanref regrade"),
        (["export", "a=run", "a=run"], "2 runs are named 'a'"),
        (["export", "forged"], "does not verify"),
        (["export", "nowhere"], "does not exist"),
    ],
)
def test_what_cannot_be_published_is_refused(stored, tmp_path, arguments, cause):
    if "forged" in arguments:
        forged = shutil.copytree(stored / "run", stored / "forged") / "result.json"
        forged.write_text(forged.read_text().replace('"failed"', '"passed"'))
    assert cause in leanref("site", *arguments, "--output", tmp_path / "site", cwd=stored, code=2).stderr
    assert not (tmp_path / "site").exists()


def test_a_repair_is_shown_by_its_meaning_and_keeps_a_run_on_its_own_version(tmp_path):
    source = "import Lib.Defs\ntheorem a (n : Nat) : n ≤ f n := by unfold f; omega\n"
    source += "theorem b ({0} : Nat) : {0} = {0} := rfl\n"
    cores = [{"id": name, "declaration": name, "source_file": "Lib/A.lean"} for name in "ab"]
    for version, body, variable in (("1", "n", "x"), ("2", "2 * n", "y")):
        files = {"Lib/Defs.lean": f"def f (n : Nat) := {body}\n", "Lib/A.lean": source.format(variable)}
        root = write_catalog(tmp_path / version, cores, {**files, "leanref.toml": "lean_only = true\n"})
        whole = json.loads((root / "cores.json").read_bytes()) | {"version": version, "split": "public"}
        write_files(root, {"cores.json": pretty(whole)})
        review = ["--all", "--verdict", "accept", "--reviewer", "test", "--reviewer-kind", "model"]
        leanref("catalog", "review", *review, cwd=root, code=0)
        leanref("export", "--catalog", root, "--output", tmp_path / f"v{version}", code=0)
    row = json.loads((tmp_path / "v1/questions.jsonl").read_bytes().splitlines()[0])
    answer = {key: row[key] for key in ("id", "track", "binding_sha256")}
    metadata = json.loads((tmp_path / "v1/examples/lean-run.json").read_bytes())
    metadata |= dict.fromkeys(["run_id", "model", "model_version"], "m")
    metadata |= {"created_at": "2026-01-01T00:00:00Z", "retrieval_profile": "closed-book"}
    answers = jsonl([answer | {"attempt": 1, "response": "by exact Nat.le_refl n"}])
    write_files(tmp_path, {"m.json": pretty(metadata), "r.jsonl": answers})
    inputs = ["--catalog", "v1", "--submissions", "r.jsonl", "--run-metadata", "m.json"]
    leanref("grade-lean", *inputs, "--output", "run", cwd=tmp_path, code=0)

    assert "version of a, b" in leanref("site", "v2", "run", "--output", "site", cwd=tmp_path, code=2).stderr
    leanref("site", "v2", "run", "--previous", "v1", "--output", "site", cwd=tmp_path, code=0)
    changes = text_of(pages_of(tmp_path / "site")["changes.html"])
    assert (
        "a changed. It rests on other definitions: f. -def f (n : Nat) := n +def f (n : Nat) := 2 * n"
        in changes
    )
    assert "b reworded." in changes and "1 run 50.0%" in changes
