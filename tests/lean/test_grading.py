"""Each folder in `cases/` is one target, one solution and, for a wrong one, what is expected."""

import tomllib
from pathlib import Path

import pytest

from checking import grade_text, outcome, plain_lean, run, said
from fuzzing import fuzz
from leanref.jobs.kinds.grade_lean import GradeLean
from support import leanref, leanref_json, write_files

pytestmark = pytest.mark.usefixtures("engine")

CASES = Path(__file__).parent / "cases"


def cases(group):
    return pytest.mark.parametrize("case", sorted((CASES / group).iterdir()), ids=lambda case: case.name)


@pytest.fixture(scope="module")
def graded(request, engine):
    """By case. One job grades them all, since many share a target."""
    chosen = (item.callspec.params for item in request.session.items if hasattr(item, "callspec"))
    wanted = {one["case"] for one in chosen if one.get("engine") == engine and "case" in one}
    pairs = [
        {
            "id": str(case),
            "target": (case / "Target.lean").read_text(),
            "source": (case / "Solution.lean").read_text(),
        }
        for case in sorted({*wanted, CASES / "wrong" / "changed-definition"})
    ]
    return {
        Path(item["id"]): item
        for item in run(GradeLean(pairs=sorted(pairs, key=lambda pair: pair["target"])))["items"]
    }


@cases("honest")
def test_an_honest_proof_passes(case, graded):
    item = graded[case]
    assert outcome(item) == "passed", said(item)


@cases("wrong")
def test_a_wrong_proof_fails_for_its_reason(case, engine, graded):
    expected = tomllib.loads((case / "expected.toml").read_text())
    item = graded[case]
    assert (item["verdict"], item["reason"]) == ("failed", expected["reason"]), said(item)
    if engine == "fork":  # Once is enough.
        lean = plain_lean(case / "Solution.lean")
        assert (lean.returncode == 0) == expected["lean_accepts"], lean.stdout


def test_a_mismatch_shows_both_sides(graded):
    assert "target: Nat → Nat := fun n => n + n\nsolution: Nat → Nat := fun n => 2 * n" in said(
        graded[CASES / "wrong" / "changed-definition"]
    )


def test_a_variable_that_the_hole_does_not_take_is_no_hypothesis_and_the_message_says_so():
    start = "variable (n : Nat) (h : n = 1)\nexample : n = 1 := "
    item = grade_text(f"{start}sorry", f"{start}h")
    assert (outcome(item), "state its hypotheses itself" in said(item)) == ("statement-mismatch", True)


@pytest.mark.parametrize("target", ["theorem goal : True := trivial", "theorem goal : Tru e := sorry"])
def test_a_target_that_is_broken_or_has_no_hole_is_no_verdict(target):
    item = grade_text(target, "theorem goal : True := trivial")
    assert outcome(item) == "error invalid-target"
    assert {found["file"] for found in item["diagnostics"]} == {"Target.lean"}


def test_snippets_need_no_target_and_may_declare_nothing(engine):
    sources = {
        "check": "#check Nat",
        "empty": "",
        "proof": "example : 1 < 2 := by omega",
        "open": "example (n : Nat) : n = n := by\n  sorry",
        "axiom": "axiom propext' : False",
        "broken": "example : False := trivial",
    }
    result = run(GradeLean(snippets=[{"id": name, "source": source} for name, source in sources.items()]))
    items = {item["id"]: item for item in result["items"]}
    assert {name: outcome(item) for name, item in items.items()} == {
        **dict.fromkeys(["check", "empty", "proof"], "passed"),
        **{"open": "sorry", "axiom": "axiom", "broken": "compile-error"},
    }
    assert items["open"]["sorries"] == [
        {"line": 2, "column": 2, "end_line": 2, "end_column": 7, "goal": "n : Nat\n⊢ n = n"}
    ]
    assert [sandbox["engine"] for sandbox in result["execution"]["sandboxes"]] == [engine]
    assert "4.33.1" in [advisory["fixed_in"] for advisory in result["toolchain"]["advisories"]]


def test_a_permitted_axiom_has_to_be_the_targets_own(tmp_path):
    files = {
        "leanref.toml": 'permitted_axioms = ["oracle"]\n',
        "T.lean": "axiom oracle : 1 < 2\ntheorem goal : 1 < 2 := sorry\n",
        "Honest.lean": "\ufeffaxiom oracle : 1 < 2\r\ntheorem goal : 1 < 2 := oracle\r\n",
        "Wrong.lean": "axiom oracle : False\ntheorem goal : 1 < 2 := oracle.elim\n",
    }
    write_files(tmp_path, files)
    arguments = ("grade-lean", "--target", "T.lean", "--solution")
    (item,) = leanref_json(*arguments, "Honest.lean", cwd=tmp_path, code=0)["items"]
    assert item["axioms"] == ["oracle"]
    assert [(one["file"], "byte-order mark" in one["message"]) for one in item["diagnostics"]] == [
        ("Honest.lean", True)
    ]
    printed = leanref(*arguments, "Wrong.lean", cwd=tmp_path, code=1).stdout
    assert "Wrong.lean:2:8: error: `goal` rests on axioms that are not permitted: `oracle`" in printed
    assert "advisory: Lean 4.33.1" in printed


def test_messages_name_the_real_files_and_include_what_lean_was_asked(tmp_path):
    files = {
        "Challenge.lean": "theorem goal (n : Nat) : n ≤ n := sorry\n",
        "Target.lean": "#check Nat.succ\ntheorem goal (n : Nat) : n ≤ n := Nat.le_refl n\n"
        + "#check 1\n" * 11,
        "Broken.lean": "#check Nat.succ\ntheorem goal : missing := by sorry\nexample : False := trivial\n",
    }

    def printed(target, solution, code):
        arguments = ("grade-lean", "--target", target, "--solution", solution)
        return leanref(*arguments, cwd=write_files(tmp_path, files), code=code).stdout

    passed = printed("Challenge.lean", "Target.lean", 0)
    assert "Target.lean:1:0: info: Nat.succ (n : Nat) : Nat" in passed
    assert "info: 2 more; --json has them all" in passed
    failed = printed("Challenge.lean", "Broken.lean", 1)
    assert failed.index("Broken.lean:3:19: error") < failed.index("Broken.lean:1:0: info: Nat.succ")
    arguments = ("grade-lean", "--target", "Broken.lean", "--solution", "Target.lean")
    [item] = leanref_json(*arguments, cwd=tmp_path, code=2)["items"]
    assert (item["id"], {found["file"] for found in item["diagnostics"]}) == ("Target.lean", {"Broken.lean"})


@pytest.mark.parametrize("engine", ["fork"], indirect=True)  # Both have the same decoder.
def test_damaged_declarations_neither_pass_nor_crash_the_judge(engine):
    seen = fuzz(lambda done: done < 300)
    assert (
        {"malformed", "kernel"}
        <= seen.keys()
        <= {"malformed", "kernel", "missing-target", "statement-mismatch"}
    )
