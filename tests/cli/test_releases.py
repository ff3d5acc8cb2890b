"""A benchmark is released, graded from its export alone, repaired and released again."""

import shutil
from types import SimpleNamespace

import pytest

from catalogs import draft, write_catalog
from checking import check_catalog, outcome
from release_support import DEFINITIONS, THEOREMS, read_json, write_run, write_version
from support import leanref, leanref_json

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
