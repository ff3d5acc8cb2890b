"""`stop_at_first_error` saves Lean's work, and changes no pass."""

from functools import cache

import pytest

from checking import DictCache, grade_cases, outcome, run, said
from leanref.jobs.kinds.grade_lean import GradeLean

CLAIM = "theorem claim (n : Nat) : n + 0 = n ∧ 0 + n = n"
TARGET = f"{CLAIM} := by\n  sorry\n"
RIGHT = "exact ⟨rfl, Nat.zero_add n⟩"
BAD_STEP = "have bad : n = n + 1 := by omega"
# Longer than the time limit.
SLOW = "sleep 600000"


def proof(*steps, before=""):
    return f"{before}{CLAIM} := by\n" + "".join(f"  {step}\n" for step in steps)


PASSING = {
    "first": proof(f"first | (({BAD_STEP}); fail) | {RIGHT}"),
    "try": proof(f"try (({BAD_STEP}); fail)", RIGHT),
    "repeat": proof(f"repeat' (({BAD_STEP}); fail)", RIGHT),
    "fail-if-success": proof(f"fail_if_success (({BAD_STEP}); fail)", RIGHT),
    "guarded": proof(
        RIGHT, before=f"#guard_msgs (drop error) in\nexample (n : Nat) : False := by\n  {BAD_STEP}\n  omega\n"
    ),
    "fallback": proof(
        f"attempt ({BAD_STEP})",
        RIGHT,
        before="""syntax "attempt " tactic : tactic
macro_rules | `(tactic| attempt $_) => `(tactic| skip)
macro_rules | `(tactic| attempt $step) => `(tactic| ($step; fail))
""",
    ),
    "guarded-goals": proof(
        RIGHT,
        before="""/--
error: Unknown identifier `missing`
---
error: Unknown identifier `missing`
-/
#guard_msgs in
example : True ∧ True := by constructor <;> exact (missing : True)
""",
    ),
    "every-goal": proof("constructor <;> skip", "all_goals omega"),
    "warning": proof("have unused : True := trivial", "simp [Nat.mul_comm]"),
}
# Each with its first error's line.
STOPPING = {
    "have": (proof(BAD_STEP, SLOW, RIGHT), 2),
    "nested": (proof("have outer : True := by", f"  {BAD_STEP}", f"  {SLOW}", "  trivial", RIGHT), 3),
    "bullet": (proof("constructor", "· exact Nat.zero_add", f"· {SLOW}"), 3),
    "induction": (proof("induction n with", "| zero => exact missing", f"| succ n _ => skip; {SLOW}"), 3),
    "all-goals": (proof("constructor <;> ((fail_if_success rfl); " + SLOW + ")"), 2),
    "prefix": (proof(BAD_STEP, SLOW, before="open Nat in\nset_option maxRecDepth 999 in\n"), 4),
    "helper": (proof(SLOW, before="theorem helper : False := by omega\n"), 1),
    "example": (proof(RIGHT, before=f"example (n : Nat) : False := by\n  {BAD_STEP}\n  {SLOW}\n"), 2),
    "syntax": (proof(SLOW, "no_such_tactic"), 3),
    "cut-off": (proof(SLOW) + ")", 3),
    # The later theorem fails long before the helper does.
    "order": (proof("exact missing", before="theorem helper : False := by\n  sleep 300\n  omega\n"), 3),
}
TWO_ERRORS = proof(BAD_STEP, "exact missing")


@cache
def stopped():
    sources = PASSING | {name: source for name, (source, _) in STOPPING.items()} | {"sorry": TARGET}
    cases = {name: (TARGET, source) for name, source in sources.items()}
    cases["bad-target"] = (f"def one : Nat := a\ndef two : Nat := b\n{TARGET}", proof(RIGHT))
    return grade_cases(cases, stop_at_first_error=True, timeout=20)


def error_lines(item):
    return [found["line"] for found in item["diagnostics"] if found["severity"] == "error"]


@pytest.mark.parametrize("name", PASSING)
def test_an_error_that_lean_takes_back_stops_nothing(name):
    assert outcome(stopped()[name]) == "passed", said(stopped()[name])
    assert "stopped_early" not in stopped()[name]


@pytest.mark.parametrize("name", STOPPING)
def test_nothing_after_the_first_error_is_waited_for(name):
    item = stopped()[name]
    assert (outcome(item), item["stopped_early"]) == ("compile-error", True)
    assert error_lines(item) == [STOPPING[name][1]]


def test_a_sorry_is_still_found_with_its_goal():
    assert outcome(stopped()["sorry"]) == "sorry"
    assert "⊢ n + 0 = n" in stopped()["sorry"]["sorries"][0]["goal"]


def test_a_target_keeps_all_its_errors():
    assert outcome(stopped()["bad-target"]) == "error invalid-target"
    assert error_lines(stopped()["bad-target"]) == [1, 2]


def test_a_term_is_still_read_as_a_term_after_it_has_failed_as_tactics():
    cases = {
        keyword: (f"{keyword} : ∀ n : Nat, n = n := by\n  sorry\n", "fun n => rfl")
        for keyword in ("theorem same", "example")
    }
    items = grade_cases(cases, {"read": "response"}, stop_at_first_error=True)
    assert [outcome(item) for item in items.values()] == ["passed", "passed"]


def test_all_errors_are_the_default_and_are_cached_apart():
    kept = DictCache()
    first, whole = (
        run(GradeLean(target=TARGET, solution=TWO_ERRORS, **fields), cache=kept)["items"][0]
        for fields in ({"stop_at_first_error": True}, {})
    )
    assert (error_lines(first), error_lines(whole)) == ([2], [2, 3])
    assert first["diagnostics"][0] == whole["diagnostics"][0]
    assert "stopped_early" not in whole
