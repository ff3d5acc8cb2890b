"""The judge refuses the inductive types that Lean's kernel refuses only since 4.33.1."""

import pytest

from checking import grade_cases, outcome, said

TARGET = "import Lean\ntheorem t : True := sorry\n"
# Declares `Odd` with one parameter, straight to the kernel. It takes the terms of its sort and of one field's type.
BY_HAND = """import Lean
open Lean Meta Elab Term
def Forget (_ : Type) : Type := Unit
run_elab do
  let sort ← instantiateMVars (← elabTermAndSynthesize (← `({sort})) none)
  let odd (parameter : Expr) := mkApp (mkConst `Odd) parameter
  let constructor := mkForall `n .default (mkConst ``Nat) (mkForall `field .default ({field}) (odd (.bvar 1)))
  addDecl (.inductDecl [] 1 [⟨`Odd, mkForall `n .default (mkConst ``Nat) sort, [⟨`Odd.mk, constructor⟩]⟩] false)
theorem t : True := trivial
"""
CAST = "(Eq.rec (motive := fun _ _ => Type 1) Type (Eq.refl 0) : Type 1)"
USUAL = """import Lean
def Family (α : Type) := α → Prop
inductive Reached : Family Nat | zero : Reached 0
inductive Rose (α : Type u) | node (value : α) (children : List (Rose α)) (more : Array (Nat × Rose α))
mutual
inductive Even : Nat → Prop | zero : Even 0 | succ : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | succ : Even n → Odd (n + 1)
end
inductive Vec (α : Type u) : Nat → Type u | nil : Vec α 0 | cons : α → Vec α n → Vec α (n + 1)
inductive Branching | leaf | node (next : Nat → Branching) (both : Nonempty Nat)
structure Bounded (n : Nat := 3) where
  (value : Nat := 0)
  small : value ≤ n := by omega
class Pointed (α : outParam (Type u)) extends Inhabited α
theorem t : True := trivial
"""

CASES = {
    "declared as usual": (USUAL, "passed"),
    "declared by hand": (BY_HAND.format(sort="Type", field="mkApp (mkConst ``Forget) (odd (.bvar 0))"), "passed"),
    "another parameter, where reduction erases it": (BY_HAND.format(sort="Type", field="mkApp (mkConst ``Forget) (odd (mkNatLit 7))"), "kernel"),
    "a sort behind a cast": (BY_HAND.format(sort=CAST, field="mkConst ``Bool"), "kernel"),
}  # fmt: skip


@pytest.fixture(scope="module")
def items():
    return grade_cases({name: (TARGET, source) for name, (source, _) in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_the_outcome(items, name):
    assert outcome(items[name]) == CASES[name][1], said(items[name])
    assert ("is an inductive type that" in said(items[name])) == (CASES[name][1] == "kernel")
