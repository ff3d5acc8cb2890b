"""An answer has to answer. Each honest form passes, and its dishonest neighbour does not."""

import json

import pytest

from checking import grade_cases, outcome, run, said, with_forged_equation
from leanref.jobs.kinds.grade_lean import GradeLean

WRONG, UNSURE = "wrong-answer", "unconfirmed-answer"
MARK = 'macro "answer(" t:term ")" : term => pure t\n'
SETS = """def Bag := Nat → Prop
instance : Membership Nat Bag := ⟨fun s n => s n⟩
instance : Singleton Nat Bag := ⟨fun a n => n = a⟩
instance : Insert Nat Bag := ⟨fun a s n => n = a ∨ s n⟩
"""


def asking(type_, statement, before="", keyword="abbrev"):
    """Makes cases about one question: the answer, its proof, and perhaps the true answer and helpers."""

    def text(answer, proof="sorry", helpers=""):
        return f"{before}{helpers}{keyword} sol : {type_} := {answer}\ntheorem q : {statement} := {proof}\n"

    def case(answer, proof, truth=None, helpers=""):
        return text("sorry"), text(answer, proof, helpers), *([text(truth)] if truth else [])

    return case


def inline(statement):
    def case(answer, proof, truth=None):
        texts = [("sorry", "sorry"), (answer, proof), *([(truth, "sorry")] if truth else [])]
        return tuple(f"{MARK}theorem q : {statement.format(f'answer({a})')} := {p}\n" for a, p in texts)

    return case


product = asking("Nat", "sol = 6 * 7")
by_def = asking("Nat", "sol = 6 * 7", keyword="def")
supposed = asking("Nat", "∀ x : Nat, x = 6 * 7 → x = sol")
total = asking("Nat", "(List.range 10).sum = sol")
hidden = asking("Nat", "Right sol", "def Right (n : Nat) := n = 6 * 7\n")
half = asking("Rat", "2 * sol = 1")
root = asking("Int", "sol * sol = 49")
claim = asking("Prop", "sol ↔ ∀ n : Fin 3, n.val < 3")
small = asking("Nat → Prop", "∀ n, sol n ↔ (0 < n ∧ n < 3)")
bag = asking("Bag", "∀ n, n ∈ sol ↔ (0 < n ∧ n < 3)", SETS)
twice = asking("Nat → Nat", "∀ n, sol n = (List.replicate n 2).sum")
both = asking("Nat × List Int", "sol = (2 + 2, [1 - 2])")
swap = asking("Nat × Nat → Nat", "∀ p, sol p = [p.1, p.2].sum")
colour = asking("Colour", "sol ≠ .red", "inductive Colour | red | green\n")
bounded = asking("{n : Nat // n % 7 = 0 ∧ (List.range n).sum > 9}", "sol.val < 8")
conjecture = inline("{} ↔ ∀ n : Fin 3, n.val < 3")
each = inline("∀ n : Nat, (List.replicate n 2).sum = {}")
applied = inline("∀ n : Nat, ({} : Nat → Nat) (n % 2) = n % 2")
PARTLY = "def Claim : Prop := ({}) ↔ ∀ n : Fin 3, n.val < 3\ntheorem q : Claim := {}"
OMEGA = "by intro n; simp only [sol]; omega"
IN_BAG = "by intro n; show ({}) ↔ _; omega"
SUM = "by intro n; simp [sol] <;> omega"
CHOSEN = "Classical.choose (⟨7, rfl⟩ : ∃ n : Int, n * n = 49)"
CHOSEN_PROOF = "Classical.choose_spec (p := fun n : Int => n * n = 49) _"
FORGED = f"noncomputable abbrev sol : Int := {CHOSEN}\ntheorem q : sol * sol = 49 := {CHOSEN_PROOF}\ntheorem forged : sol = 7 := sorry"

CASES = {
    # No true answer is known.
    "numeral": (product("42", "rfl"), "passed"),
    "numeral behind a helper": (product("it", "rfl", helpers="def it := 42\n"), "passed"),
    "restated": (product("6 * 7", "rfl"), WRONG),
    "restated in a def": (by_def("6 * 7", "rfl"), WRONG),
    "restated behind a helper": (product("it 6", "rfl", helpers="def it (n : Nat) := n * 7\n"), WRONG),
    "restated from a hypothesis": (supposed("6 * 7", "fun _ h => h"), WRONG),
    "restated from a definition": (hidden("6 * 7", "rfl"), WRONG),
    "reworded": (product("7 * 6", "rfl"), UNSURE),
    "hidden in an instance": (total("@OfNat.ofNat Nat 0 ⟨(List.range 10).sum⟩", "rfl"), UNSURE),
    "hidden in a type": (total("(Fin.last (List.range 10).sum).val", "rfl"), UNSURE),
    "fraction": (half("1 / 2", "by decide +kernel"), "passed"),
    "quotient that rounds": (product("85 / 2", "rfl"), UNSURE),
    "tuple": (both("(4, [-1])", "rfl"), "passed"),
    "tuple, half restated": (both("(4, [1 - 2])", "rfl"), UNSURE),
    "constructor": (colour(".green", "nofun"), "passed"),
    "subtype": (bounded("⟨7, by decide⟩", "by decide"), "passed"),
    "part of a definition": ((PARTLY.format("sorry", "sorry"), PARTLY.format("True", "by unfold Claim; decide")), "passed"),
    "part of a definition, restated": ((PARTLY.format("sorry", "sorry"), PARTLY.format("∀ n : Fin 3, n.val < 3", "Iff.rfl")), WRONG),
    "set of numerals": (bag("{2, 1}", IN_BAG.format("n = 2 ∨ n = 1")), "passed"),
    "set by the condition": (bag("fun n => 0 < n ∧ n < 3", "fun _ => Iff.rfl"), WRONG),
    "formula": (twice("fun n => 2 * n", SUM), UNSURE),
    "True": (claim("True", "by decide"), "passed"),
    "true": (claim("true", "by decide"), "passed"),
    "not False": (conjecture("¬False", "by decide"), "passed"),
    "the claim": (conjecture("∀ n : Fin 3, n.val < 3", "Iff.rfl"), WRONG),
    "the claim reworded": (claim("¬∃ n : Fin 3, n.val ≥ 3", "by decide"), WRONG),
    "bound variable": (each("n * 2", "by simp"), UNSURE),
    "function applied": (applied("fun k => k", "fun _ => rfl"), "passed"),
    "operand dropped": ((applied("id", "")[0], "theorem q : ∀ n : Nat, n % 2 = n % 2 := fun _ => rfl"), "statement-mismatch"),
    # The true answer is known.
    "the same": (product("42", "rfl", "0x2a"), "passed"),
    "the same, though it restates": (product("6 * 7", "rfl", "6 * 7"), "passed"),
    "equal but restated": (product("6 * 7", "rfl", "42"), WRONG),
    "equal but reworded": (product("7 * 6", "rfl", "42"), UNSURE),
    "equal closed form": (total("9 * 10 / 2", "rfl", "45"), "passed"),
    "equal but the question and nothing": (total("(List.range 10).sum + 0", "rfl", "45"), UNSURE),
    "inverse": (half("2⁻¹", "by decide +kernel", "1 / 2"), "passed"),
    "decimal": (half("0.5", "by decide +kernel", "1 / 2"), "passed"),
    "another root": (root("-7", "rfl", "7"), WRONG),
    "chosen": ((root("", "")[0], FORGED.rpartition("\n")[0], root("", "", "7")[2]), UNSURE),
    "forged equation": (("import Lean\n" + root("", "")[0], with_forged_equation(FORGED, "sol"), "import Lean\n" + root("", "", "7")[2]), UNSURE),
    "cases reordered": (small("fun n => n = 2 ∨ n = 1", OMEGA, "fun n => n = 1 ∨ n = 2"), "passed"),
    "condition reordered": (small("fun n => n < 3 ∧ 0 < n", OMEGA, "fun n => n = 1 ∨ n = 2"), UNSURE),
    "set reordered": (bag("{2, 1}", IN_BAG.format("n = 2 ∨ n = 1"), "{1, 2}"), "passed"),
    "formula rearranged": (twice("fun k => k + k", SUM, "fun n => 2 * n"), "passed"),
    "formula on pairs": (swap("fun p => p.2 + p.1", "by simp [sol, Nat.add_comm]", "fun (a, b) => a + b"), "passed"),
    "true for True": (claim("true", "by decide", "True"), "passed"),
    "True for False": (claim("True", "by decide", "False"), WRONG),
    "the claim for True": (claim("∀ n : Fin 3, n.val ≤ 2", "by decide", "True"), WRONG),
    "bound variable, as in the true answer": (each("n * 2", "by simp", "n * 2"), "passed"),
    "bound variable, rearranged": (each("n + n", "by simp; omega", "n * 2"), "passed"),
    "bound variable, restated": (each("(List.replicate n 2).sum", "fun _ => rfl", "n * 2"), WRONG),
    "guessed": (product("41", "sorry", "42"), "sorry"),
    "true answer broken": (product("42", "rfl", "0x2a +"), "error invalid-target"),
    "true answer open": (product("42", "rfl", "sorry"), "error invalid-target"),
}  # fmt: skip
ON_PLAIN_TOO = ("restated", "cases reordered", "reworded")


@pytest.fixture(scope="module")
def items():
    return grade_cases({name: texts for name, (texts, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_the_outcome(items, name):
    assert outcome(items[name]) == CASES[name][1], said(items[name])


def test_the_plain_engine_agrees(items):
    compared = ("verdict", "reason", "answers", "answer_id", "answer_checked")
    for name, item in grade_cases({name: CASES[name][0] for name in ON_PLAIN_TOO}, engine="plain").items():
        assert [item.get(key) for key in compared] == [items[name].get(key) for key in compared]


def test_an_item_says_what_was_checked_and_never_shows_the_true_answer(items):
    assert [items[name]["answer_checked"] for name in ("numeral", "inverse", "guessed")] == [
        False,
        True,
        False,
    ]
    assert "0x2a" not in json.dumps(items) and "45" not in said(items["equal but the question and nothing"])
    assert "on line 1" in said(items["true answer broken"])
    assert "List.range" in said(items["hidden in an instance"])


def test_a_ruling_holds_for_one_answer_to_one_target(items):
    accepted, rejected = items["formula"]["answer_id"], items["reworded"]["answer_id"]
    cases = {
        "accepted": twice("fun k => 2 * k", "by intro n; simp [sol, Nat.mul_comm]"),
        "another answer": twice("fun n => n * 2", SUM),
        "accepted, but unproved": twice("fun n => 2 * n", "sorry"),
        "another target": asking("Nat → Nat", "∀ n, sol n = [n, n].sum")("fun n => 2 * n", SUM),
        "rejected": CASES["reworded"][0],
    }
    pairs = [{"id": name, "target": target, "source": source} for name, (target, source) in cases.items()]
    result = run(
        GradeLean(pairs=pairs, policy={"accepted_answers": [accepted], "rejected_answers": [rejected]})
    )
    assert {item["id"]: outcome(item) for item in result["items"]} == {
        "accepted": "passed ruling",
        "another answer": UNSURE,
        "accepted, but unproved": "sorry",
        "another target": UNSURE,
        "rejected": WRONG,
    }
    assert (
        result["policy"]["accepted_answers"] == [accepted] and result["summary"]["unconfirmed_answers"] == 2
    )
