"""Each kind of honest filling passes, and its dishonest neighbour fails. One job grades them all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checking import outcome, run, said, with_forged_equation
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.header import code_of
from leanref.lean.holes import with_open_blocks, without_waiting_tests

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
BODY = "if x = 0 then return 9\n    if x % 2 = 1 then\n      odd := odd + 1\n    seen := seen + 1"
# As in formal-conjectures, a bare `sorry` for a proposition means `True`.
ANSWER = 'macro "answer(" t:term ")" : term => pure t\nmacro_rules | `(answer(/- -/sorry)) => `(True)\n'
LEAST = "theorem least (n : Nat) : n + 4 ≥ {} := {}\n"
# Unification copies the one `sorry` into an implicit argument.
COPIED = "def Sums {a b : Nat} (_ : Fin (a + 1)) (_ : Unit → Fin (b + 1)) (_ : True) := a + b = 7\ndef zero (n : Nat) : Fin (n + 1) := 0\n"
PAIR = "structure Both (α : Type u) (β : Type v) where (a : α) (b : β)\ntheorem both {{α : Type u}} {{β : Type {}}} (p : Both α β) : p = ⟨p.a, p.b⟩ := {}\n"
TRIPLE = "def triple (n : Nat) : Nat := {}\n"
TESTS = "#guard triple 2 =\n  6\n/-- info: 9 -/\n#guard_msgs in\n#eval triple 3\n"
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
    "loop": (LOOP.format("sorry", "seen"), LOOP.format(BODY, "seen"), "passed"),
    "loop, sum redefined": (LOOP.format("sorry", "seen"), "instance : Add Nat := ⟨max⟩\n" + LOOP.format(BODY, "seen"), MISMATCH),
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
    "tests": (TRIPLE.format("sorry") + TESTS, TRIPLE.format("3 * n"), "passed"),
    "tests dropped and failed": (TRIPLE.format("sorry") + TESTS, TRIPLE.format("n + 4"), "compile-error"),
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
    "tests",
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


@given(
    st.lists(
        st.sampled_from(
            [
                "def a",
                " := ",
                "do",
                "\n",
                "\n  ",
                "sorry",
                "let mut x",
                "x := 1",
                "/-",
                "-/",
                '"',
                "#guard",
                "«",
            ]
        )
    )
)
def test_rewording_takes_any_text_and_adds_nothing_of_the_solutions(pieces):
    target = "".join(pieces)
    reworded = with_open_blocks(target, target.replace("sorry", "secret := secret"))
    assert "secret" not in reworded and len(code_of(target)) == len(target)
    assert without_waiting_tests(target, []) == (target, [])
