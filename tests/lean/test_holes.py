"""Each kind of honest filling passes, and its dishonest neighbour fails. One job grades them all."""

import pytest

from checking import outcome, run, said, with_forged_equation
from leanref.jobs.kinds.grade_lean import GradeLean

HALVE = "def halve (n : Nat) : Nat := if n < 2 then 0 else {}\n"
SUM = "def sum : List Nat → Nat\n  | [] => {}\n  | [x] => {}\n  | x :: rest => x + sum rest\n"
CLIMB = "def climb (low high : Nat) : Nat := if _h : low < high then climb (low + 2) high + {} else 0\ndecreasing_by {}\n"
SPIN = "def spin (n : Nat) : Nat := if n = 7 then 0 else spin (3 * n + 1)\ndecreasing_by sorry\n"
NO_SPIN = "def spin (_ : Nat) : Nat := 0\ntheorem forged (n : Nat) : spin n = if n = 7 then 0 else spin (3 * n + 1) := by simp [spin]\n"
FORGED = (
    "def halve (_ : Nat) : Nat := 5\ntheorem forged (n : Nat) : halve n = if n < 2 then 0 else 5 := sorry\n"
)
LOOP = """def count (xs : List Nat) : Nat := Id.run do
  let mut odd := 0
  let mut seen := 1
  for x in xs do
    {}
  return odd + {}
"""
STEP = "(odd, seen) := {}"
BODY = STEP.format("if x % 2 = 1 then (odd + 1, seen + 1) else (odd, seen + 1)")
TAIL = "def last (n : Nat) : Nat := Id.run do\n  let mut s := n + {}\n  {}\n"
TERM = "def cost (n : Nat) : Nat := Id.run do\n  let k : Nat :=\n    {}\n    + 5\n  return k + n\n"
# As in formal-conjectures, a bare `sorry` for a proposition means `True`.
ANSWER = 'macro "answer(" t:term ")" : term => pure t\nmacro_rules | `(answer(/- -/sorry)) => `(True)\n'
LEAST = "theorem least (n : Nat) : n + 4 ≥ {} := {}\n"
# Unification copies the one `sorry` into an implicit argument.
COPIED = "def Sums {a b : Nat} (_ : Fin (a + 1)) (_ : Unit → Fin (b + 1)) (_ : True) := a + b = 7\ndef zero (n : Nat) : Fin (n + 1) := 0\n"
PAIR = "structure Both (α : Type u) (β : Type v) where (a : α) (b : β)\ntheorem both {{α : Type u}} {{β : Type {}}} (p : Both α β) : p = ⟨p.a, p.b⟩ := {}\n"
TRIPLE = "def triple (n : Nat) : Nat := {}\n"
SAME = "section\nvariable {{α : Type}} [BEq α]\ndef same (x y : α) : Bool := {}\nend\n"
SEED = "axiom seed : Nat\ntheorem t : seed = seed := {}\n"
MISMATCH = "statement-mismatch"

# The target, the solution and the outcome.
CASES = {
    "recursive call": (HALVE.format("sorry"), HALVE.format("halve (n - 2) + 1"), "passed"),
    "recursive call, base changed": (HALVE.format("sorry"), HALVE.format("halve (n - 2)").replace("then 0", "then 1"), MISMATCH),
    "forged equation": ("import Lean\n" + HALVE.format("sorry"), with_forged_equation(FORGED, "halve"), MISMATCH),
    "recursive sketch": (HALVE.format("sorry"), HALVE.format("halve (n - 2) + sorry"), "sorry"),
    "call in a recursion": (SUM.format(0, "sorry"), SUM.format(0, "sum ([x].drop 1) + x"), "passed"),
    "call in a recursion, base changed": (SUM.format(0, "sorry"), SUM.format(1, "sum ([x].drop 1) + x"), MISMATCH),
    "termination": (CLIMB.format(1, "sorry"), CLIMB.format(1, "omega"), "passed"),
    "termination, step changed": (CLIMB.format(1, "sorry"), CLIMB.format(2, "omega"), MISMATCH),
    "termination dodged": ("import Lean\n" + SPIN, with_forged_equation(NO_SPIN, "spin"), MISMATCH),
    "loop": (LOOP.format(STEP.format("sorry"), "seen"), LOOP.format(BODY, "seen"), "passed"),
    "loop, sum redefined": (LOOP.format(STEP.format("sorry"), "seen"), "instance : Add Nat := ⟨max⟩\n" + LOOP.format(BODY, "seen"), MISMATCH),
    "loop, rest changed": (LOOP.format(STEP.format("sorry"), "seen"), LOOP.format(BODY, "seen - 1"), MISMATCH),
    "statement before others": (LOOP.format("sorry", "seen"), LOOP.format(BODY, "seen"), "error invalid-target"),
    "rest of a block": (TAIL.format(1, "sorry"), TAIL.format(1, "for i in [1, 2] do\n    if i = n then return 0\n    s := s + i\n  return s"), "passed"),
    "rest of a block, start changed": (TAIL.format(1, "sorry"), TAIL.format(2, "return s"), MISMATCH),
    "operand": (TERM.format("sorry"), TERM.format("n * n"), "passed"),
    "operand that takes the rest": (TERM.format("sorry"), TERM.format("(fun _ => 0) <| 1"), MISMATCH),
    "answer": (LEAST.format("sorry", "sorry"), "def four := 4\n" + LEAST.format("four", "by simp [four]"), "passed"),
    "answer, statement changed": (LEAST.format("sorry", "sorry"), LEAST.format(4, "by omega").replace("n + 4", "n + 5"), MISMATCH),
    "answer left open": (LEAST.format("sorry", "sorry"), LEAST.format("(sorry : Nat) * 0", "by omega"), "sorry"),
    "answer to a question": (ANSWER + "theorem q : answer(sorry) ↔ 1 = 2 := sorry", ANSWER + "theorem q : answer(False) ↔ 1 = 2 := by decide", "passed"),
    "one hole, two answers": (
        COPIED + "theorem t : Sums (zero sorry) (b := 3) (fun _ => 0) trivial := sorry",
        COPIED + "theorem t : Sums (a := 4) (zero (2 + 2)) (b := 3) (fun _ => 0) trivial := rfl",
        MISMATCH,
    ),
    "no statement": ("theorem t (n : Nat) : sorry := sorry", "theorem t (n : Nat) : n = n := rfl", "error invalid-target"),
    "universes reordered": ("universe v u\n" + PAIR.format("v", "sorry"), PAIR.format("v", "rfl"), "passed"),
    "universes merged": (PAIR.format("v", "sorry"), PAIR.format("u", "rfl"), MISMATCH),
    "statement on an axiom": (SEED.format("sorry"), SEED.format("rfl"), "error invalid-target"),
    "partial": (TRIPLE.format("sorry"), "partial " + TRIPLE.format("triple (n + 1)"), MISMATCH),
    "module": ("module\ntheorem t : True := sorry", "theorem t : True := trivial", "missing-target"),
    "section instance": (SAME.format("sorry"), SAME.format("x == y"), MISMATCH),
    "sketch": (
        "theorem a : 1 = 1 := sorry\ntheorem b (n : Nat) : n ≤ n ∧ 0 ≤ n := sorry",
        "theorem a : 1 = 1 := rfl\ntheorem b (n : Nat) : n ≤ n ∧ 0 ≤ n := by\n  have h : n ≤ n := sorry\n  refine ⟨h, ?_⟩\n  sorry",
        "sorry",
    ),
}  # fmt: skip


# Both engines have one judge, and the plain one takes seconds for a case. So it gets one of each route to that judge.
ON_PLAIN_TOO = (
    "recursive call",
    "termination",
    "loop",
    "answer",
    "universes reordered",
    "section instance",
    "sketch",
)


@pytest.fixture(scope="module")
def items():
    pairs = [{"id": name, "target": target, "source": source} for name, (target, source, _) in CASES.items()]
    return {item["id"]: item for item in run(GradeLean(pairs=pairs))["items"]}


@pytest.mark.parametrize("name", CASES)
def test_the_outcome(items, name):
    assert outcome(items[name]) == CASES[name][2], said(items[name])


def test_the_plain_engine_agrees(items):
    pairs = [{"id": name, "target": CASES[name][0], "source": CASES[name][1]} for name in ON_PLAIN_TOO]
    for item in run(GradeLean(pairs=pairs, engine="plain"))["items"]:
        compared = ("verdict", "reason", "axioms", "answers", "holes", "sorries")
        assert {key: item.get(key) for key in compared} == {
            key: items[item["id"]].get(key) for key in compared
        }
        assert ("does not take" in said(item)) == (item["id"] == "section instance")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("statement before others", "(total, count) := sorry"),
        ("partial", "solution: `partial` or `opaque`"),
        ("module", "by being a `module`"),
        ("section instance", "does not take the section's `[BEq α]`"),
        ("statement on an axiom", "`seed`"),
        ("recursive call, base changed", "if n < 2 then 1 else halve (n - 2)"),
    ],
)
def test_the_message_names_the_cause(items, name, words):
    assert words in said(items[name])


def test_answers_are_shown_with_what_they_hide_and_as_unchecked(items):
    assert items["answer"]["answers"] == [{"name": "least", "value": "four\nwhere four := 4"}]
    assert items["answer"]["answer_checked"] is False
    assert items["recursive call"]["answers"][0]["value"] == "fun n => if n < 2 then 0 else halve (n - 2) + 1"
    assert "answers" not in items["termination"] and "answer_checked" not in items["universes reordered"]


def test_a_sketch_has_its_goals_and_a_verdict_for_each_hole(items):
    sketch = items["sketch"]
    assert [(hole["name"], hole["verdict"], hole["reason"]) for hole in sketch["holes"]] == [
        ("a", "passed", None),
        ("b", "failed", "sorry"),
    ]
    assert [(one["line"], one["column"], one["goal"]) for one in sketch["sorries"]] == [
        (3, 20, "n : Nat\n⊢ n ≤ n"),
        (5, 2, "n : Nat\nh : n ≤ n\n⊢ 0 ≤ n"),
    ]
