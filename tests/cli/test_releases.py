"""A benchmark is released, graded from its export alone, repaired and released again."""

import shutil
from types import SimpleNamespace

import pytest

from catalogs import draft, write_catalog
from checking import check_catalog, outcome
from leanref.files.hashing import jsonl, sha256
from leanref.scoring.comparison import refusals
from leanref.tracks.registry import standing
from release_support import DEFINITIONS, THEOREMS, read_json, write_run, write_version
from support import leanref, leanref_json, write_files

ANSWERS = {
    "f_ge": "exact Nat.le_refl n",
    "f_zero": "rfl",
    "g_pos": "import Lib.Defs\ntheorem mine (n : Nat) : 0 < g n := Nat.succ_pos n",
    "g_open": "exact Nat.succ_ne_self n",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The first version's export, with a run on it; and a second version, in which `f` is another."""
    folder = tmp_path_factory.mktemp("releases")
    env = {"LEANREF_HOME": folder / "home"}

    def run(*arguments, code=0):
        return leanref(*arguments, env=env, cwd=folder, code=code)

    run("export", "--catalog", write_version(folder / "v1"), "--output", "export")
    flags = write_run(folder / "answers", folder / "v1", ANSWERS)
    shutil.rmtree(folder / "v1")
    graded = run("grade-lean", "--catalog", "export", *flags, "--output", "run")
    write_version(folder / "v2", definitions=DEFINITIONS.replace(":= n\n", ":= n - 1\n"))
    return SimpleNamespace(folder=folder, run=run, flags=flags, graded=graded, env=env)


def test_an_export_is_graded_alone_and_an_open_problems_proof_is_pointed_out(made):
    assert "first-attempt: 4 of 4 tasks" in made.graded.stdout
    assert "g_open is an open problem, and this run solves it" in made.graded.stdout
    meanings = {
        item["id"]: item["meaning_sha256"] for item in read_json(made.folder / "run/result.json")["items"]
    }
    assert meanings == read_json(made.folder / "export/manifest.json")["meaning_sha256"]
    assert len(set(meanings.values())) == 4
    made.run("verify", "run", "--catalog", "export", "--regrade")


def test_another_project_is_refused_by_the_definition_that_differs(made):
    said = made.run(
        "grade-lean", "--catalog", "export", "--project", "v2", *made.flags, "--output", "no", code=2
    )
    assert "the definition of `f` differs, which changes the meaning of f_ge, f_zero" in said.stderr
    assert not (made.folder / "no").exists()
    assert (
        "catalog: f_ge, f_zero, g_open, g_pos" in made.run("verify", "run", "--catalog", "v2", code=1).stderr
    )


def test_an_admitted_core_that_does_not_pass_is_not_exported(made):
    said = made.run("export", "--catalog", "v2", "--output", "broken", code=2).stderr
    assert "f_ge does not pass (compile-error" in said and not (made.folder / "broken").exists()


@pytest.mark.thorough
def test_a_baseline_shows_what_changed_between_two_exports(made):
    theorems = THEOREMS | {"f_zero": ": f 0 ≤ 0 := by decide", "g_open": "(n : Nat) : g n ≠ n := by simp [g]"}
    made.run(
        "export",
        "--catalog",
        write_version(made.folder / "v3", theorems, file="Lib/B.lean"),
        "--output",
        "e3",
    )
    changes = leanref_json("check", "e3", "--baseline", "export", env=made.env, cwd=made.folder)["changes"]
    assert [(one["kind"], one["id"]) for one in changes] == [
        ("statement", "f_zero"),
        ("newly-passing", "g_open"),
    ]


def test_an_open_problems_statement_may_not_rest_on_sorry(tmp_path):
    files = {
        "Lib/Base.lean": "def unknown : Nat := sorry\n",
        "Lib/A.lean": "import Lib.Base\ntheorem fine : 1 < 2 := sorry\ntheorem unsaid : 1 < 3 := sorry\n"
        "theorem vague : unknown = 0 := sorry\ntheorem half : 1 < 2 ∧ 2 < 3 := ⟨by decide, sorry⟩\n",
        "Lib/M.lean": "module\npublic theorem in_module {n : Nat} : n < n + 1 := by\n  sorry\n",
    }
    cores = [draft(name, open_problem=name != "unsaid") for name in ("fine", "unsaid", "vague", "half")]
    items = check_catalog(
        write_catalog(tmp_path, [*cores, draft("in_module", "Lib/M.lean", open_problem=True)], files)
    )
    assert {id: item["reason"] for id, item in items.items() if item["verdict"] == "passed"} == dict.fromkeys(
        ["fine", "in_module"], "open-problem"
    )
    assert [outcome(items[id]) for id in ("unsaid", "vague", "half")] == ["sorry"] * 3
    assert items["fine"]["axioms"] == []


def states(found):
    return {(one["task"], one["attempt"]): one["state"] for one in found["answers"]}


def test_a_run_is_carried_to_a_repaired_catalog(made):
    theorems = {"f_ge": THEOREMS["f_ge"], "g_pos": "(n : Nat) : 0 < g (n + 0) := by unfold g; omega"}
    theorems |= {"g_open": THEOREMS["g_open"], "added": ": g 0 = 1 := rfl"}
    definitions = "-- A comment.\n" + DEFINITIONS.replace(":= n\n", ":= 2 * n\n")
    write_version(made.folder / "v4", theorems, definitions)
    found = leanref_json(
        "regrade", "run", "--to", "v4", "--output", "run4", env=made.env, cwd=made.folder, code=0
    )
    assert states(found) == {
        ("f_ge", 1): "lost",
        ("f_zero", 1): "removed",
        ("g_pos", 1): "re-proved",
        ("g_open", 1): "kept",
        ("added", None): "new",
    }
    assert [(found[side]["solved"], found[side]["tasks"]) for side in ("before", "after")] == [(4, 4), (2, 4)]
    origin = read_json(made.folder / "run4/result.json")["run_metadata"]["regraded_from"]
    assert origin["result_sha256"] == sha256((made.folder / "run/result.json").read_bytes())
    assert (origin["changed"], origin["restated"]) == (["f_ge", "g_pos"], ["g_pos"])
    made.run("verify", "run4", "--catalog", "v4")


def test_a_repair_is_tried_before_its_review_and_the_run_says_so(made):
    root = shutil.copytree(made.folder / "v2", made.folder / "v5")
    write_files(root, {"Lib/Defs.lean": f"{DEFINITIONS}-- A comment.\n"})
    found = leanref_json(
        "regrade", "run", "--to", root, "--output", "run5", env=made.env, cwd=made.folder, code=0
    )
    assert set(states(found).values()) == {"kept"} and "await a review" in found["notes"][0]
    assert "allow_unreviewed" in made.run("compare", "run", "run5", code=2).stderr
    assert "not admitted" in made.run("grade-lean", "--catalog", root, *made.flags, code=2).stderr


def test_runs_are_compared_by_what_their_tasks_mean(made):
    def standing_with(**fields):
        result = read_json(made.folder / "run/result.json")
        result["items"][0] |= fields
        return standing("run", result | {"execution": read_json(made.folder / "run/execution.json")})

    assert not refusals([standing_with(), standing_with(binding_sha256="0" * 64)])
    assert (
        "different versions of f_ge" in refusals([standing_with(), standing_with(meaning_sha256="0" * 64)])[0]
    )
    assert refusals([standing_with(), standing_with(binding_sha256="0" * 64, meaning_sha256=None)])


def test_samples_are_carried_to_a_repaired_dataset(tmp_path):
    versions = {
        "same": ["(n : Nat) : n + 0 = n"] * 2,
        "renamed": ["(n : Nat) : 0 + n = n", "/- Now with a comment. -/ (m : Nat) : 0 + m = m"],
        "was_false": ["(n : Nat) : n < n", "(n : Nat) : n < n + 1"],
        "was_vacuous": ["(n : Nat) (h : n < 0) : n * n = 2", "(n : Nat) (h : 0 < n) : n * n ≠ 2"],
        "gone": [": True", None],
        "added": [None, ": True"],
    }
    samples = [
        ("same", "rfl"),
        ("same", "exact 1"),
        ("renamed", "exact Nat.zero_add n"),
        ("was_false", "theorem t (n : Nat) : n < n := by omega"),
        ("was_false", "theorem t : True := by first | trivial | omega"),
        ("was_vacuous", "omega"),
        ("gone", "trivial"),
    ]
    files = {
        f"v{index}.jsonl": jsonl(
            {"name": name, "statement": f"theorem t {texts[index]} := sorry"}
            for name, texts in versions.items()
            if texts[index]
        )
        for index in (0, 1)
    }
    write_files(
        tmp_path,
        files | {"s.jsonl": jsonl({"name": name, "completion": text, "seed": 7} for name, text in samples)},
    )
    flags = ("--by", "seed", "--format", "csv", "--output", "old")
    leanref("eval", "v0.jsonl", "s.jsonl", *flags, cwd=tmp_path, code=0)
    found = leanref_json("regrade", "old", "--to", "v1.jsonl", "--output", "new", cwd=tmp_path, code=0)
    assert [(one["task"], one["state"], one["after"]) for one in found["answers"]] == [
        ("same", "kept", "passed"),
        ("same", "kept", "failed"),
        ("renamed", "kept", "passed"),
        ("was_false", "re-proved", "passed"),
        ("was_false", "lost", "failed"),
        ("was_vacuous", "lost", "failed"),
        ("gone", "removed", None),
        ("added", "new", None),
    ]
    report = read_json(tmp_path / "new/evaluation.json")
    assert report["regraded_from"]["result_sha256"] == sha256((tmp_path / "old/evaluation.json").read_bytes())
    assert list(report["breakdown"]) == ["seed"]
    leanref("verify", "new", cwd=tmp_path, code=0)
    (tmp_path / "old/problems.jsonl").write_text("")
    assert "does not verify" in leanref("regrade", "old", "--to", "v1.jsonl", cwd=tmp_path, code=2).stderr
