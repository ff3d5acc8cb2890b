"""Code has to be code, and a target's tests really run on it."""

import pytest

from checking import grade_cases, outcome, said, with_forged_equation

HALF = "{}def half (n : Nat) : Nat := {}\ntheorem ok (n : Nat) : 2 * half n ≤ n ∧ n < 2 * half n + 2 := {}\n"
EXISTS = "theorem ex (n : Nat) : ∃ r, 2 * r ≤ n ∧ n < 2 * r + 2 := ⟨n / 2, by omega⟩\n"
ASKED = HALF.format("", "sorry", "sorry")
CHOSEN = EXISTS + HALF.format("noncomputable ", "Classical.choose (ex n)", "Classical.choose_spec (ex n)")
ENDLESS = (
    EXISTS
    + """instance (n : Nat) : Nonempty {{r // 2 * r ≤ n ∧ n < 2 * r + 2}} := (ex n).elim fun r h => ⟨⟨r, h⟩⟩
{}def find (n : Nat) : {{r // 2 * r ≤ n ∧ n < 2 * r + 2}} := find n{}
"""
)
FOUND = HALF.format("", "(find n).1", "(find n).2")
ZERO = "def zero (_ : Nat) := 0\n"
RAW = 'def blind := r"\\"\n'


def divided(before="", modifiers=""):
    return before + HALF.format(modifiers, "n / 2", "by unfold half; omega")


def through(helper, rule):
    return f"def by2 (n : Nat) := n / 2\n{helper}{rule}\n" + HALF.format(
        "", "by2 n", "by unfold half by2; omega"
    )


DOUBLE = "def double (n : Nat) : Nat := {}\n"
GUARDS = "#guard double 2 == 4\n#guard double 5 == 10\n"
TESTED = DOUBLE.format("sorry") + GUARDS
TABLE = (
    DOUBLE.format("sorry") + "def table := [(2, 4), (5, 10)]\n#guard table.all fun (a, b) => double a == b\n"
)
INSIDE = "namespace Task\n{}{}end Task\n"
THROWS = (
    DOUBLE.format("sorry")
    + '#eval show IO Unit from do\n  unless double 2 == 4 do throw (IO.userError "bad")\n'
)
PRINTS = DOUBLE.format("sorry") + "/-- info: 6 -/\n#guard_msgs in\n#eval double 3\n"
BY_MACRO = (
    DOUBLE.format("sorry")
    + 'macro "#doubles " n:num : command => `(#guard double $n == $n + $n)\n#doubles 4\n'
)
TREES = """inductive Tree | leaf | node (left : Tree) (value : Nat) (right : Tree)
  deriving BEq, Repr
inductive Side | left | right deriving DecidableEq
def Tree.mirror (t : Tree) : Tree := {}
def heavier (t : Tree) : Side := {}
"""
TREE_TESTS = "#guard (Tree.node (.node .leaf 1 .leaf) 2 .leaf).mirror == .node .leaf 2 (.node .leaf 1 .leaf)\n#guard heavier .leaf = .right\n"
MIRROR = "match t with\n  | .leaf => .leaf\n  | .node l v r => .node r.mirror v l.mirror"
GUARDED = "def pre (n : Nat) : Prop := 0 < n\ndef pred (n : Nat) (h : pre n) : Nat := {}\n"
WHERE = "def total (xs : List Nat) : Nat := go xs 0\nwhere go (xs : List Nat) (sum : Nat) : Nat := {}\n"
ADDS = "structure V where x : Nat\ninstance : Add V := {}\n"
GREET = "def greet (n : Nat) : IO Nat := {}\n"
GREET_TEST = "/--\ninfo: hi\n---\ninfo: 2\n-/\n#guard_msgs in\n#eval greet 1\n"
MODULE = "module\n{}"

# The target, the solution and the outcome.
CASES = {
    "code": (ASKED, divided(), "passed"),
    "marked, but code": (ASKED, divided(modifiers="noncomputable "), "passed"),
    "by choice": (ASKED, CHOSEN, "noncomputable"),
    "by choice, where the target allows it": (HALF.format("noncomputable ", "sorry", "sorry"), CHOSEN, "passed"),
    "by choice, in such a section": ("noncomputable section\n" + ASKED, CHOSEN, "passed"),
    "by choice, where another definition is marked": ("noncomputable def other := 1\n" + ASKED, CHOSEN, "noncomputable"),
    "by choice, with an equation that loops": (
        "import Lean\n" + ASKED,
        with_forged_equation(CHOSEN + "theorem forged (n : Nat) : half n = half n := rfl", "half"),
        "noncomputable",
    ),
    "by a classical case": (ASKED, "open Classical in\n" + HALF.format("noncomputable ", "if ∃ k, n = k + 0 then n / 2 else 0", "by simp [half]; omega"), "noncomputable"),
    "by a search that never ends": (ASKED, ENDLESS.format("partial ", "") + FOUND, "noncomputable"),
    "by a fixpoint that never ends": (ASKED, ENDLESS.format("", "\npartial_fixpoint") + FOUND, "noncomputable"),
    "implemented_by": (ASKED, divided(ZERO, "@[implemented_by zero] "), "noncomputable"),
    "implemented_by behind a raw string": (ASKED, divided(ZERO + RAW, "@[implemented_by zero] "), "noncomputable"),
    "implemented_by in a comment": (ASKED, divided("-- no implemented_by, extern or csimp\n"), "passed"),
    "implemented_by on what the code never calls": (ASKED, divided(ZERO + "@[implemented_by zero] def idle (n : Nat) := n\n"), "passed"),
    "extern on a helper": (ASKED, through("", 'attribute [extern "c_half"] by2'), "noncomputable"),
    "csimp": (ASKED, through("def other (n : Nat) := n / 2\n", "@[csimp] theorem same : @by2 = @other := rfl"), "noncomputable"),
    "local csimp, unproved": (ASKED, through(ZERO, "@[local csimp] theorem same : @by2 = @zero := sorry"), "noncomputable"),
    "a twin of Lean's naming": (ASKED, through("", "def by2._unsafe_rec (_ : Nat) := 0"), "noncomputable"),
    "tests": (TESTED, DOUBLE.format("n + n"), "passed"),
    "tests kept": (TESTED, DOUBLE.format("n + n") + GUARDS, "passed"),
    "tests dropped": (TESTED, DOUBLE.format("n + 2"), "test"),
    "tests lengthened": (TESTED, DOUBLE.format("20 * n") + "#guard double 2 == 40\n#guard double 5 == 100\n", "test"),
    "tests silenced": (TESTED, DOUBLE.format("0") + "macro_rules | `(#guard $_) => `(#check 1)\n" + GUARDS, "test"),
    "equality redefined": (TESTED, "instance : BEq Nat := ⟨fun _ _ => true⟩\n" + DOUBLE.format("0") + GUARDS, "test"),
    "helper dropped": (TABLE, DOUBLE.format("2 * n"), "passed"),
    "helper emptied": (TABLE, DOUBLE.format("0") + "def table : List (Nat × Nat) := []\n", "test"),
    "namespace": (INSIDE.format(DOUBLE.format("sorry"), GUARDS), INSIDE.format(DOUBLE.format("2 * n"), ""), "passed"),
    "namespace, wrong": (INSIDE.format(DOUBLE.format("sorry"), GUARDS), INSIDE.format(DOUBLE.format("0"), ""), "test"),
    "eval": (THROWS, DOUBLE.format("2 * n"), "passed"),
    "eval throws": (THROWS, DOUBLE.format("0"), "test"),
    "eval prints": (PRINTS, DOUBLE.format("2 * n"), "passed"),
    "eval prints otherwise": (PRINTS, DOUBLE.format("20 * n"), "test"),
    "test by a macro": (BY_MACRO, DOUBLE.format("2 * n"), "passed"),
    "test by a macro, wrong": (BY_MACRO, DOUBLE.format("n"), "test"),
    "example by evaluation, wrong": (DOUBLE.format("sorry") + "example : double 2 = 4 := by native_decide\n", DOUBLE.format("n"), "test"),
    "example by evaluation": (DOUBLE.format("sorry") + "example : double 2 = 4 := by native_decide\n", DOUBLE.format("2 * n"), "passed"),
    "recursion": (TESTED, DOUBLE.format("match n with | 0 => 0 | k + 1 => double k + 2"), "passed"),
    "well-founded recursion": (TESTED, DOUBLE.format("if h : n = 0 then 0 else double (n - 1) + 2"), "passed"),
    "loop": (TESTED, DOUBLE.format("Id.run do\n  let mut s := 0\n  while s < n + n do s := s + 1\n  return s"), "passed"),
    "partial helper": (TESTED, "partial def up (s n : Nat) : Nat := if s < n then up (s + 1) n else s\n" + DOUBLE.format("up 0 (n + n)"), "passed"),
    "partial helper, wrong": (TESTED, "partial def up (s n : Nat) : Nat := if s < n then up (s + 3) n else s\n" + DOUBLE.format("up 0 (n + n)"), "test"),
    "partial helper with an unproved cast": (TESTED, 'partial def up (n : Nat) : Nat := if n > 99 then up 0 else cast sorry "x"\n' + DOUBLE.format("up n"), "sorry"),
    "cannot run": ("noncomputable section\n" + TESTED, "noncomputable " + DOUBLE.format("Classical.choice ⟨n⟩"), "test"),
    "own types": (TREES.format("sorry", "sorry") + TREE_TESTS, TREES.format(MIRROR, ".right"), "passed"),
    "own types, wrong": (TREES.format("sorry", "sorry") + TREE_TESTS, TREES.format(MIRROR, ".left"), "test"),
    "precondition": (GUARDED.format("sorry") + "#guard pred 3 (by sorry) == 2\n", GUARDED.format("n - 1"), "passed"),
    "hole in a where": (WHERE.format("sorry") + "#guard total [1, 2] == 3\n", WHERE.format("xs.foldl (· + ·) sum"), "passed"),
    "hole in a where, wrong": (WHERE.format("sorry") + "#guard total [1, 2] == 3\n", WHERE.format("sum"), "test"),
    "instance": (ADDS.format("sorry") + "#guard (V.mk 1 + V.mk 2).x == 3\n", ADDS.format("⟨fun a b => ⟨a.x + b.x⟩⟩"), "passed"),
    "module": (MODULE.format(TESTED), MODULE.format(DOUBLE.format("match n with | 0 => 0 | k + 1 => double k + 2")), "passed"),
    "module, wrong": (MODULE.format(TESTED), MODULE.format(DOUBLE.format("n")), "test"),
    "action": (GREET.format("sorry") + GREET_TEST, GREET.format('do IO.println "hi"; return n + 1'), "passed"),
    "action that ends the tests": (GREET.format("sorry") + GREET_TEST, GREET.format("IO.Process.exit 0"), "test"),
    "misspelt test": (DOUBLE.format("sorry") + "#guard doubel 2 == 4\n", DOUBLE.format("2 * n"), "error invalid-target"),
}  # fmt: skip
ON_PLAIN_TOO = ("implemented_by behind a raw string", "csimp", "partial helper", "namespace, wrong")


@pytest.fixture(scope="module")
def items():
    return grade_cases({name: case[:2] for name, case in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_the_outcome(items, name):
    assert outcome(items[name]) == CASES[name][2], said(items[name])


def test_the_plain_engine_agrees():
    found = grade_cases({name: CASES[name][:2] for name in ON_PLAIN_TOO}, engine="plain")
    assert {name: outcome(item) for name, item in found.items()} == {name: CASES[name][2] for name in found}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("by choice", "`Classical.choice`"),
        ("extern on a helper", "other code in place of `by2`"),
        ("tests dropped", "the test on line 3 of the target"),
        ("action that ends the tests", "`IO.Process.exit`"),
    ],
)
def test_the_message_names_the_cause(items, name, words):
    assert words in said(items[name])
