"""Problems that leave more open than a proof, from a dataset's file to the scores."""

import csv
import json

import pytest

from checking import DictCache, grade_text, outcome, run
from leanref.jobs import lean_items
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.reward import LeanReward
from leanref.tracks.dataset.lean_files import open_theorems
from leanref.tracks.dataset.targets import make_target
from support import write_files

TWICE = "abbrev f : Nat → Nat := {}\ntheorem twice (n : Nat) : f n = [n, n].sum := {}"
FORMULA, RESTATED = (
    TWICE.format("fun n => 2 * n", "by simp [f]; omega"),
    TWICE.format("fun n => [n, n].sum", "rfl"),
)
STATEMENTS = {"twice": TWICE.format("sorry", "sorry"), "easy": "theorem easy : 1 = 1 :="}
TWO_TASKS = """def double (n : Nat) : Nat := sorry
theorem double_zero : double 0 = 0 := sorry
def triple (n : Nat) : Nat := sorry
#guard triple 1 == 3
theorem triple_zero : triple 0 = 0 := sorry
def inputs := [1, 2]
#guard inputs.all fun n => double n == n + n
#guard triple 2 == 6
#eval 5
"""


def test_unconfirmed_answers_are_listed_scored_both_ways_and_ruled_on(command, inputs, tmp_path):
    files = inputs(STATEMENTS, {"twice": [FORMULA, RESTATED], "easy": ["rfl", "rfl"]})
    printed = command("eval", *files, "--k", "2", "--output", tmp_path / "first").out
    assert "all, with unconfirmed answers" in printed and "twice: fun n => 2 * n" in printed
    report = json.loads((tmp_path / "first" / "evaluation.json").read_bytes())
    assert report["reasons"]["failed"] == {"unconfirmed-answer": 1, "wrong-answer": 1}
    assert [report[name]["pass_at_k"]["2"] for name in ("score", "score_with_unconfirmed")] == [0.5, 1]
    command("verify", tmp_path / "first")

    other = inputs(STATEMENTS, {"twice": [RESTATED] * 2, "easy": ["rfl"] * 2}, "other")
    command("eval", *other, "--k", "2", "--output", tmp_path / "other")
    compared = json.loads(command("compare", tmp_path / "first", tmp_path / "other", "--format", "json").out)
    assert {
        name: [row["score"] for row in one["leaderboard"]] for name, one in compared["metrics"].items()
    } == {
        "pass@2": [0.5, 0.5],
        "pass@2 with unconfirmed answers": [1, 0.5],
    }

    with (tmp_path / "first" / "unconfirmed-answers.csv").open(encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert (row["ruling"], row["problem"], row["answer"]) == ("", "twice", "f := fun n => 2 * n")
    rulings = tmp_path / "rulings.csv"
    rulings.write_text(f"Answer ID;Ruling\n{row['answer_id']}; Accept\n{'0' * 32};\n")
    flags = ["--k", "2", "--rulings", rulings, "--output", tmp_path / "ruled", "--json"]
    ruled = json.loads(command("eval", *files, *flags).out)
    assert (ruled["score"]["solved"], ruled["reasons"]["passed"]["ruling"]) == (2, 1)
    assert "accepted_answers" in command("compare", tmp_path / "first", tmp_path / "ruled", code=2).err
    command("verify", tmp_path / "ruled", "--regrade")
    with LeanReward(rulings=rulings) as reward:
        assert reward([FORMULA, RESTATED], formal_statement=[STATEMENTS["twice"]] * 2) == [1, 0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (f"{'a' * 32},maybe", "rulings.csv:2: the ruling should be accept or reject"),
        ("1.23E+31,accept", "rulings.csv:2: '1.23e+31' is not an answer's id"),
        (f"{'a' * 32},accept\n{'a' * 32},reject", "rulings.csv:3: an earlier row says to accept"),
    ],
)
def test_a_ruling_that_is_not_clear_is_refused(command, inputs, tmp_path, rows, message):
    write_files(tmp_path, {"rulings.csv": f"answer_id,ruling\n{rows}\n"})
    files = inputs(STATEMENTS, {"easy": ["rfl"]})
    assert message in command("eval", *files, "--rulings", tmp_path / "rulings.csv", code=2).err


def test_each_problem_of_a_file_gets_the_tests_of_its_own_definitions():
    double, triple = (make_target(theorem.statement).text for theorem in open_theorems(TWO_TASKS))
    assert double.endswith("def inputs := [1, 2]\n#guard inputs.all fun n => double n == n + n\n")
    assert "triple" not in double and "double" not in triple
    assert "#guard triple 1 == 3" in triple and triple.endswith("#guard triple 2 == 6\n")


def test_tests_after_a_theorem_decide_its_samples(command, inputs):
    problem = "def double (n : Nat) (_ : n < 9) : Nat := {}\ntheorem zero : double 0 (by decide) = 0 := {}\n"
    statements = {"p": problem.format("sorry", "sorry") + "def four := 4\n#guard double 2 (by sorry) == four"}
    samples = {"p": [problem.format("n + n", "rfl"), problem.format("0", "rfl")]}
    report = json.loads(command("eval", *inputs(statements, samples), "--json").out)
    assert report["reasons"] == {"passed": {"proof": 1}, "failed": {"test": 1}}


def test_a_misspelt_variable_is_reported_and_a_slow_statement_is_not(command, inputs):
    statements = {
        "easy": STATEMENTS["easy"],
        "escaped": "theorem escaped (n : Nat) : (fun k => k) n + k ≥ n :=",
        "slow": "#eval IO.sleep 60000\ntheorem slow : 1 = 1 :=",
    }
    files = inputs(statements, {name: ["first | rfl | simp"] for name in statements})
    report = json.loads(command("eval", *files, "--timeout", "2", "--json", code=3).out)
    [invalid] = report["invalid_statements"]
    assert (invalid["name"], "nothing binds `k`" in invalid["message"]) == ("escaped", True)
    assert (report["reasons"]["error"], report["score"]["bounds"]["1"]) == (
        {"target-limit": 1},
        [1 / 3, 2 / 3],
    )
    assert outcome(grade_text(statements["slow"] + " sorry", "", timeout=1)) == "error target-limit"


def test_a_verdict_of_other_code_is_not_taken_from_the_cache(monkeypatch):
    cache, request = DictCache(), GradeLean(target="example : True := sorry", solution="example := trivial")
    assert [run(request, cache=cache)["items"][0]["cached"] for _ in range(2)] == [False, True]
    monkeypatch.setattr(lean_items, "source_sha256", lambda: "another release")
    assert run(request, cache=cache)["items"][0]["rechecked"] == "changed: leanref"
