"""Texts that a popular header's process elaborates once, so that every item inherits Lean's caches.

They are fixed: that process never reads anything of an item's.
"""

import re

from leanref.lean.header import Header

_COMMON = """
namespace LeanrefWarmUp
inductive Tree (α : Type) | leaf | node (left : Tree α) (value : α) (right : Tree α)
  deriving Repr, DecidableEq, Inhabited
structure Point where
  x : Nat
  y : Int := 0
  deriving BEq, Hashable, Ord
def Tree.size : Tree α → Nat
  | .leaf => 0
  | .node left _ right => left.size + 1 + right.size
def halve (n : Nat) : Nat := if h : n < 2 then 0 else 1 + halve (n / 2)
instance : Add Point := ⟨fun a b => { a with x := a.x + b.x }⟩
def total (xs : Array Nat) : IO String := do
  let mut sum := 0
  for x in xs do sum := sum + x
  return s!"{sum} {repr xs.toList}"
#eval total #[1, 2]
#guard halve 8 == 3
#check Tree.size
local notation "‖" tree "‖" => Tree.size tree
theorem linear (a b : Nat) (c : Int) (h : a < b) (k : c % 3 = 1) : a / 2 + 1 ≤ b - 0 ∧ c ≠ 3 := by omega
theorem lists (xs ys : List Nat) : (xs ++ ys).reverse.length = ys.length + xs.length := by
  induction xs with
  | nil => simp
  | cons x xs ih => simp_all <;> omega
theorem logic (p q : Prop) (h : ¬(p ∧ q)) : ¬p ∨ ¬q := by
  by_cases hp : p
  · right; intro hq; exact h ⟨hp, hq⟩
  · exact Or.inl hp
theorem algebra (a b : Int) (n : Nat) (h : n > 2) : (a + b) * (a - b) = a * a - b * b ∧ n ≠ 1 := by grind
theorem small : ∀ n : Fin 4, n.val < 5 := by decide
example (a b : Nat) : a + b = b + a := calc a + b = b + a := by rw [Nat.add_comm]
"""
# The first search builds an index of every imported lemma, which takes seconds.
_SEARCH = "example (a b : Nat) : a + b = b + a := by exact?\n"
_SEARCHES = re.compile(r"(?:exact|apply|try)\?")


def warm_ups(header: Header, text: str) -> list[str]:
    if header.prelude:
        return []
    return [f"{header}{body}" for body in ([_COMMON, _SEARCH] if _SEARCHES.search(text) else [_COMMON])]
