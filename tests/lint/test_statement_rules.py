"""Each false or mis-stated theorem beside its honest neighbour, on real Lean."""

import pytest

from catalogs import draft, write_catalog
from checking import run
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.lint_lean import LintLean
from leanref.lint import task

SORTED = "def Sorted (l : List Nat) : Prop := ∀ i j, (h : j < l.length) → (k : i < j) → l[i] ≤ l[j]\n"
# Each statement, and by rule what its finding has to say.
CASES = {
    "small": ("theorem t (n : Nat) (h : 2 < n) : 2 ^ n > n * n", {"counterexample": "n := 3"}),
    "far": ("theorem t : ∀ n : Nat, n * (n + 1) ≠ 5 * 6 * 7 * 6", {"counterexample": "n := 35"}),
    "bound": ("theorem t (n : Nat) (h : n ≤ 5000) : n % 5000 = n", {"counterexample": "n := 5000"}),
    "closed": ("example : 17 * 3 = 41", {"counterexample": "it is false"}),
    "any type": ("theorem t {α : Type u} (a b : List α) : a ++ b = b ++ a", {"counterexample": "α := Nat"}),
    "defined": (
        "theorem t (f : Int → Int) (h : ∀ x, f x = 977 * x) (y : Int) (k : y = f 2) : y < f 1",
        {"counterexample": "f := fun x => 977 * x"},
    ),
    "specified": (f"{SORTED}theorem t (l : List Nat) : Sorted l.reverse", {"counterexample": "l := [0, 1]"}),
    "in a module": (
        "module\npublic section\nnamespace N\npublic theorem t (a : Array Int) (h : 0 < a.size) : a[0] ≠ -1",
        {"counterexample": "a := #[-1]"},
    ),
    "too large": ("theorem t (k : Nat) (h : k = 2 ^ 2000) : 2 ^ k % 10 = 6", {}),
    "open answer": ("def answer : Nat := sorry\ntheorem t : answer = 3", {}),
    "refuted by a sorry": (
        "opaque P : Prop\n@[simp] theorem no : ¬P := sorry\ntheorem t (n : Nat) (h : n = n) : P ∧ n = n",
        {},
    ),
    "truncated": (
        "theorem t : ∃ a b : Nat, 0 < a ∧ a * a - 2 * b * b = 0",
        {"truncated-subtraction": "a * a - 2 * b * b"},
    ),
    "guarded": ("theorem t (a b : Nat) (h : b ≤ a) : (a - b) * (a + b) + b * b = a * a", {}),
    "guarded by itself": ("theorem t (a : Nat) (h : a - 3 = 4) : a * a = 49", {}),
    "in a program": ("theorem t (l : List Nat) : (l.take (l.length - 1)).length ≤ l.length", {}),
    "returned": ("theorem t (l : List Nat) : l.tail.length = l.length - 1", {}),
    "root": ("theorem t (x : Rat) (h : x ^ (1 / 3) = 2) : x = 8", {"truncated-division": "1 / 3"}),
    "exact": ("theorem t (n : Nat) : n * (n + 1) / 2 * 2 = n * n + n", {}),
    "by zero": ("theorem t : ∃ x : Rat, 3 / (x - 2) = 0", {"division-by-zero": "x := 2"}),
    "nonzero": ("theorem t (x : Rat) (h : 2 < x) : 3 / (x - 2) * (x - 2) = 3", {}),
    "also at zero": ("theorem t (x : Rat) : 0 / x = 0", {}),
    "escape": ("theorem t : ∃ n > 0, n % 2 = 0 → n * n = 3", {"implication-under-exists": "∃ n"}),
    "eventually": ("theorem t : ∃ m : Nat, ∀ n, m < n → n * n < 2 ^ n", {}),
    "idle": ("theorem t (a b : Nat) (h : 0 < b) : a ≤ a ^ 3", {"unused-hypothesis": "0 < b"}),
    "linked": ("theorem t (a b : Nat) (h : 0 < b) (k : b < a) : a < a ^ 3", {}),
}


def problem(name, statement):
    return {"id": name, "source": f"{statement} := by\n  sorry\n"}


def said(result, name):
    return {
        one["rule"]: f"{one['message']}\n{one['evidence']}" for one in result["findings"] if one["id"] == name
    }


@pytest.fixture(scope="module")
def linted():
    """The rules that try proofs are slow, and have their own tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(task, "try_proofs", lambda *_: None)
        return run(LintLean(problems=[problem(name, text) for name, (text, _) in CASES.items()]))


@pytest.mark.parametrize("name", CASES)
def test_a_statement_has_its_findings_and_no_others(linted, name):
    found, expected = said(linted, name), CASES[name][1]
    assert found.keys() == expected.keys()
    for rule, words in expected.items():
        assert words in found[rule]
    assert not linted["unchecked"]


def test_what_is_likely_to_be_meant_is_a_note(linted):
    notes = {(one["id"], one["rule"]) for one in linted["notes"] if one["rule"] != "auto-bound"}
    subtractions = {(name, "truncated-subtraction") for name in ("in a program", "returned")}
    assert notes == {*subtractions, ("also at zero", "division-by-zero")}


def test_a_lemma_is_found_behind_a_definition(tmp_path):
    base = "def Odd (n : Nat) := ∃ k, n = 2 * k + 1\ndef odd (n : Nat) := n % 2 == 1\n"
    base += "theorem odd_iff : odd n ↔ Odd n := by\n  simp only [odd, Odd, beq_iff_eq]\n"
    base += "  exact ⟨fun _ => ⟨n / 2, by omega⟩, by omega⟩\n"
    source = "import Lib.Base\ntheorem t (n : Nat) : (∃ k, n = 2 * k + 1) ↔ odd n := odd_iff.symm\n"
    root = write_catalog(tmp_path, [draft("t")], {"Lib/Base.lean": base, "Lib/A.lean": source})
    objects = MemoryObjects()
    result = run(LintLean(catalog=snapshot_catalog(root, objects).save()), objects)
    assert "symm; apply odd_iff" in said(result, "t")["closed-by-lemma"]


@pytest.mark.thorough
def test_the_plain_engine_finds_the_same(linted):
    result = run(LintLean(problems=[problem("small", CASES["small"][0])], engine="plain"))
    assert said(result, "small") == said(linted, "small")
