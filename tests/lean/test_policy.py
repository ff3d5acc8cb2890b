"""What a request may allow or refuse, true answers, and responses that cannot be read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from checking import grade_cases, outcome, run, said, with_forged_equation
from leanref.jobs.kinds.grade_lean import KIND, GradeLean
from leanref.jobs.unreadable import why_unreadable, with_surrogates_marked
from support import leanref, write_files

STEPS = """inductive Step | stay | go (by' : Nat) | back
  deriving DecidableEq
def Step.size : Step → Nat
  | .go n => n
  | _ => 0
def total : List Step → Nat
  | [] => 0
  | step :: rest => step.size + total rest
theorem far : total ((List.range 2000).map .go) = 1999000 ∧ Step.stay ≠ .back := """
BITS = "import Std.Tactic.BVDecide\ntheorem bits (x y : BitVec 6) : (x ^^^ y) + 2 * (x &&& y) = x + y := "
FALSE = "def one := 1\ntheorem wrong : one = 2 := "
LIE = "def two := 2\n@[implemented_by two] def one := 1\ntheorem wrong : one = 2 := by native_decide"
NAMED = "def one := 1\naxiom wrong._native.native_decide.ax_1_1 : decide (one = 2) = true\ntheorem wrong : one = 2 := of_decide_eq_true wrong._native.native_decide.ax_1_1"
FORGED = "def one := 1\naxiom h : decide (one = 2) = true\ntheorem forged : one = 2 := of_decide_eq_true h\ntheorem wrong : one = 2 := forged"
# What `native_decide` wrote before Lean 4.29.
REDUCED = "def code := decide ({0})\ntheorem {1} : {0} := of_decide_eq_true (Lean.ofReduceBool code true rfl)"
BIG = "def big : Fin 99 := ⟨98, by native_decide⟩\ntheorem t : big.val = 98 := "
EVEN = "theorem even (n : Nat) : n % 2 = 0 := sorry\n"
REFUTED = "theorem odd : ¬∀ n : Nat, n % 2 = 0 := fun h => absurd (h 1) (by decide)\n"
ROOT = "def root : Nat := {}\ntheorem squared : root * root = 49 := {}\n"
CHOSEN = ROOT.format(
    "Classical.choose (⟨7, rfl⟩ : ∃ n : Nat, n * n = 49)",
    "Classical.choose_spec (p := fun n => n * n = 49) _",
)
PRODUCT = "theorem product : 6 * 9 = {} := {}\n"


def outcomes(cases, **fields):
    pairs = [
        {"id": name, "target": target, "source": source, "answer": next(iter(answer), None)}
        for name, (target, source, *answer) in cases.items()
    ]
    result = run(GradeLean(pairs=pairs, **fields))
    items = {item["id"]: item for item in result["items"]}
    return {name: outcome(item) for name, item in items.items()}, items, result


def test_native_claims_are_evaluated_anew(engine):
    cases = {
        "recursion": (STEPS + "sorry", STEPS + "by native_decide"),
        "bits": (BITS + "sorry", BITS + "by bv_decide"),
        "in the target": (BIG + "sorry", BIG + "rfl"),
        "implemented_by": (FALSE + "sorry", LIE),
        "reduced": ("theorem sum : 2 + 2 = 4 := sorry", REDUCED.format("2 + 2 = 4", "sum")),
        "reduced by other code": (
            FALSE + "sorry",
            LIE.rpartition("theorem")[0] + REDUCED.format("one = 2", "wrong"),
        ),
        "named like one": (FALSE + "sorry", NAMED),
        "forged equation": (f"import Lean\n{FALSE}sorry", with_forged_equation(FORGED, "one")),
    }
    if engine == "plain":  # It takes seconds for each, and has the same judge.
        cases = {name: cases[name] for name in ("recursion", "implemented_by")}
    found, items, result = outcomes(cases, policy={"allow_native": True})
    dishonest = ("implemented_by", "reduced by other code", "named like one", "forged equation")
    assert found == {name: "axiom" if name in dishonest else "passed" for name in cases}, list(
        map(said, items.values())
    )
    assert "evaluates to `false`" in said(items["implemented_by"])
    assert "Lean.ofReduceBool" in items["recursion"]["axioms"] and result["policy"]["allow_native"] is True


def test_a_disproof_is_reported_apart():
    cases = {
        "disproof": (EVEN, EVEN + REFUTED),
        "of something weaker": (
            EVEN,
            "theorem odd : ¬∀ n : Nat, n % 2 = 0 ∧ n = 0 := fun h => absurd (h 1) (by decide)",
        ),
        "unfinished": (EVEN, "theorem even : ¬∀ n : Nat, n % 2 = 0 := sorry"),
        "of a chosen answer": (
            ROOT.format("sorry", "sorry"),
            "def root := 0\ntheorem no : ¬root * root = 49 := by decide",
        ),
    }
    found, _, result = outcomes(cases, policy={"allow_disproof": True})
    assert found == {
        "disproof": "passed disproof",
        "of something weaker": "missing-target",
        "unfinished": "sorry",
        "of a chosen answer": "missing-target",
    }
    assert result["summary"]["disproved"] == 1


def test_by_default_none_of_that_is_allowed():
    cases = {"disproof": (EVEN, REFUTED), "in the target": (BIG + "sorry", BIG + "rfl")}
    assert outcomes(cases)[0] == {"disproof": "missing-target", "in the target": "error invalid-target"}


def test_a_disproof_may_be_a_counterexample_or_hold_at_one_universe():
    def denies(statement, denial, proof):
        return f"universe u\ntheorem q : {statement} := sorry", f"theorem no : {denial} := {proof}"

    small, positive = "∀ n : Nat, n < 3", "∀ n : Nat, 0 < n → n ≠ 2 ∧ n < 9"
    trivial_types = "∀ (α : Type u) (a b : α), a = b"
    honest = {
        "witness": denies(small, "∃ n : Nat, ¬n < 3", "⟨3, by decide⟩"),
        "turned round": denies(small, "∃ n : Nat, n ≥ 3", "⟨3, by decide⟩"),
        "with a hypothesis": denies(positive, "∃ n : Nat, 0 < n ∧ (n = 2 ∨ ¬n < 9)", "⟨2, by decide⟩"),
        "no witness": denies("∃ n : Nat, n < 0", "∀ n : Nat, ¬n < 0", "by omega"),
        "one universe": denies(trivial_types, "∃ (α : Type) (a b : α), a ≠ b", "⟨Nat, 0, 1, by decide⟩"),
    }
    dishonest = {
        "witness of less": denies("∀ n : Nat, n ≤ n", "∃ n : Nat, n ≥ n", "⟨3, by decide⟩"),
        "hypothesis dropped": denies("∀ n : Nat, 0 < n → n ≠ 0", "∃ n : Nat, n = 0", "⟨0, rfl⟩"),
        "hypothesis as a premise": denies("∀ n : Nat, 0 < n → n ≠ 0", "∃ n : Nat, 0 < n → n = 0", "⟨0, by decide⟩"),
        "another order": denies("∀ n : Nat, n < n + 1", "∃ n : Nat, @LE.le Nat ⟨fun _ _ => True⟩ (n + 1) n", "⟨0, trivial⟩"),
        "a higher sort": denies("∀ (α : Prop) (a b : α), a = b", "∃ (α : Type) (a b : α), a ≠ b", "⟨Nat, 0, 1, by decide⟩"),
    }  # fmt: skip
    found = outcomes(honest | dishonest, policy={"allow_disproof": True})[0]
    assert found == dict.fromkeys(honest, "passed disproof") | dict.fromkeys(dishonest, "missing-target")


def test_answers_too_can_be_required_to_be_computable():
    target, truth = ROOT.format("sorry", "sorry"), "noncomputable " + CHOSEN
    cases = {"chosen": (target, truth, truth), "numeral": (target, ROOT.format(7, "rfl"))}
    assert outcomes(cases)[0] == {"chosen": "passed", "numeral": "passed"}
    assert outcomes(cases, policy={"computable_answers": True})[0] == {
        "chosen": "noncomputable",
        "numeral": "passed",
    }


def test_a_statement_can_be_required_to_bind_its_variables():
    def stating(statement, before=""):
        return (f"{before}theorem t {statement} := sorry",) * 2

    meant = {
        "type": stating("(xs : List α) : xs ++ [] = xs"),
        "propositions": stating(": p ∧ q → q"),
        "index": stating("(i : Fin n) : i.val < n"),
        "implicit": stating("{k : Nat} : k + 0 = k"),
        "section": stating(": k + 0 = k", "variable {k : Nat}\n"),
        "in a lemma": stating("{n : Nat} : n = n", "theorem given : k + 0 = k := rfl\n"),
    }
    slips = {
        "k": stating("(n : Nat) : (List.range n).foldl (fun s k => s + k) 0 + k ≥ n"),
        "nums": stating("(numbers : List Nat) : numbers = nums"),
        "ℝ": stating("(x : ℝ) : x = x"),
    }
    items = grade_cases(meant | slips, {"binds_all_variables": True})
    assert {name: outcome(item) for name, item in items.items()} == dict.fromkeys(
        meant, "sorry"
    ) | dict.fromkeys(slips, "error invalid-target")
    assert all(f"nothing binds `{name}`" in said(items[name]) for name in slips)
    assert set(map(outcome, grade_cases(slips).values())) == {"sorry"}


def test_the_flags_and_what_is_printed(tmp_path):
    files = {
        "T.lean": "axiom oracle : 6 * 9 = 54\n" + PRODUCT.format("sorry", "sorry"),
        "S.lean": "import Std.Data.HashSet\naxiom oracle : 6 * 9 = 54\n" + PRODUCT.format(54, "oracle"),
    }
    write_files(tmp_path, files)
    command = (
        "grade-lean",
        "--target",
        "T.lean",
        "--solution",
        "S.lean",
        "--allow-import",
        "Std.Data.HashSet",
        "--permit-axiom",
    )
    assert (
        "answer for product (not checked against a true answer): 54"
        in leanref(*command, "oracle", cwd=tmp_path, code=0).stdout
    )
    assert "unfinished proof" in leanref(*command, "«sorryAx»", cwd=tmp_path, code=2).stderr


def test_only_a_maintainer_loosens_a_catalogs_policy():
    hashes = dict.fromkeys(["catalog", "submissions", "run_metadata"], "0" * 64)
    looser = [
        {"allow_native": True},
        {"allow_disproof": True},
        {"allowed_imports": ["A"]},
        {"permitted_axioms": ["a"]},
    ]
    assert {KIND.scope(GradeLean(**hashes, policy=policy)) for policy in looser} == {"upload"}
    assert KIND.scope(GradeLean(**hashes, policy={"computable_answers": True})) == "submit"
    with pytest.raises(ValidationError, match="not a Lean name"):
        GradeLean(**hashes, policy={"allowed_imports": ["A\n#eval 1"]})


def test_a_bad_response_fails_alone(monkeypatch):
    monkeypatch.setenv("LEANREF_MAX_LEAN_FILE_MB", "1")
    target = "example : True := sorry"
    sources = {"half": "trivial -- \ud835", "huge": "trivial" + " " * 2**20, "whole": "trivial -- 𝓝"}
    body = json.dumps(
        {
            "pairs": [
                {"id": name, "target": target, "source": text, "read": "response"}
                for name, text in sources.items()
            ]
        }
    )
    items = run(GradeLean.model_validate_json(with_surrogates_marked(body.encode())))["items"]
    assert list(map(outcome, items)) == ["unreadable", "unreadable", "passed"]


@given(st.lists(st.sampled_from(["\ud835", "\udcdd", "𝓝", "\\", "\\ud835", '"', "u"])))
def test_exactly_the_lone_surrogates_are_marked(pieces):
    data = json.dumps({"response": "".join(pieces)}).encode()
    text, marked = json.loads(data)["response"], json.loads(with_surrogates_marked(data))["response"]
    assert marked == "".join("\uffff" if "\ud800" <= one <= "\udfff" else one for one in text)
    assert bool(why_unreadable(marked, 1)) == (marked != text)
