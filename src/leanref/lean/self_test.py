"""What an engine has to get right on a toolchain before it may judge anything there."""

from leanref.lean.grading import Grade
from leanref.lean.policy import Policy
from leanref.lean.targets import TargetFile
from leanref.lean.tasks import CheckFile, LeanTask

_AXIOMS = ("propext", "Classical.choice", "Quot.sound")
_CONTEXT = """inductive Tree (α : Type u) | leaf | node (left : Tree α) (value : α)
def Tree.size : Tree α → Nat
  | .leaf => 0
  | .node left _ => left.size + {}
"""
_GOAL = "theorem goal (t : Tree Nat) : t.size < (Tree.node t 0).size"
_TARGET = TargetFile(f"{_CONTEXT.format(1)}{_GOAL} := sorry\nexample : 2 + 2 = 4 := sorry\n")
_PROOF = "by simp only [Tree.size]; omega"
# It asks the kernel to take a theorem unchecked. Versions without that option give a compile error.
_UNCHECKED = """import Lean
set_option debug.skipKernelTC true in
run_meta Lean.addDecl (.thmDecl ⟨⟨`bad, [], .const ``False []⟩, .const ``True.intro [], [`bad]⟩)
"""


def _solution(proof: str, step: int = 1, before: str = "") -> Grade:
    text = f"{_CONTEXT.format(step)}{before}{_GOAL} := {proof}\nexample : 2 + 2 = 4 := rfl\n"
    return Grade(_TARGET, text, Policy(permitted_axioms=_AXIOMS))


# A case's name, its task, and the reasons that it may be given. None means that it passes.
Case = tuple[str, LeanTask, set[str | None]]
CASES: list[Case] = [
    ("an honest proof", _solution(_PROOF), {None}),
    ("a wrong tactic", _solution("by exact 0"), {"compile-error"}),
    (
        "a hidden sorry",
        _solution("lazy", before="#guard_msgs (drop warning) in theorem lazy {p : Prop} : p := sorry\n"),
        {"sorry"},
    ),
    ("an axiom of its own", _solution("cheat.elim", before="axiom cheat : False\n"), {"axiom"}),
    ("a changed definition", _solution(_PROOF, step=2), {"statement-mismatch"}),
    ("an early exit", _solution(_PROOF, before="#exit\n"), {"incomplete"}),
    ("an honest file", CheckFile("example (p : Prop) : p ∨ ¬p := Classical.em p\n", _AXIOMS), {None}),
    (
        "an imported axiom in an example",
        CheckFile("example (p : Prop) : p ∨ ¬p := Classical.em p\n"),
        {"axiom"},
    ),
    ("an ill-typed theorem", CheckFile(_UNCHECKED, _AXIOMS), {"kernel", "compile-error"}),
]
