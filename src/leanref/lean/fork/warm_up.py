"""Texts that a popular header's process elaborates once, so that every item inherits Lean's caches.

They are fixed: that process never reads anything of an item's.
"""

import re

from leanref.lean.project.files import TOOLCHAIN_LIBRARIES
from leanref.sandbox.driver import WarmUp
from leanref.syntax.header import Header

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
# Where Mathlib's tactics are interpreted, the interpreter caches what it has looked up. These proofs also
# fill the cache of which axioms the real numbers use. A line that does not elaborate does no harm.
_MATHLIB = """
namespace LeanrefWarmUp
theorem order (x y z : ℝ) (h : 3 * x - y / 2 < z) (k : z ≤ -x) (e : y = 2 * x) : ¬x ≥ 1 ∧ 3 * x ≠ 1 := by
  constructor
  · push_neg; linarith
  · intro c; linarith only [h, k, e, c]
theorem squares (x y : ℝ) (h : 0 < x) (k : x > y) : 2 * x * y ≤ x ^ 2 + y ^ 2 := by nlinarith [sq_nonneg (x - y)]
theorem integers (a b : ℤ) (n m : ℕ) (h : a < b) (k : n + 1 ≤ m) : a + n < b + m := by linarith
theorem rationals (p q : ℚ) (h : p < q) : p ≤ (p + q) / 2 := by linarith
example (x : ℝ) (h : x < 1) : x < 0 := by linarith
theorem rings (x y : ℝ) (n : ℕ) : (x - y) ^ 3 / 2 * x ^ n = (x - y) * (x ^ 2 - 2 * x * y + y * y) * x ^ n * 2⁻¹ := by ring
theorem forms (x y : ℝ) (h : x * (y + 1) = 2) : -(2 • x) + y * x + 3 * x = 2 := by ring_nf at h ⊢; exact h
theorem numbers : (2 : ℝ) ^ 5 / 3 - 0.5 > 7 ∧ (17 : ℕ) % 5 = 2 ∧ |(-3 : ℝ)| = 3 := by norm_num
theorem signs (x : ℝ) (h : 0 < x) : 0 < x ^ 2 + 1 / x := by positivity
theorem fields (x : ℝ) (h : x ≠ 0) : (x + 1) / x = 1 + 1 / x := by field_simp
theorem casts (n : ℕ) (h : (n : ℝ) = 3) : n = 3 := by exact_mod_cast h
theorem monotone (x y : ℝ) (h : x ≤ y) : x + 1 ≤ y + 1 := by gcongr
lemma sets (s t : Set ℝ) (p q : Prop) (h : ∃ x, x ∈ s ∩ t) : s.Nonempty ∧ (p ∧ q → q ∨ p) := by
  obtain ⟨x, hx, -⟩ := h
  refine ⟨by use x, by tauto⟩
theorem search (p q : Prop) (h : p ∧ q) : q ∧ p := by aesop
"""
# Warming costs seconds and saves less than one for each item, so a header first has to serve this many items.
_POPULAR = 10
# The first search builds an index of every imported lemma, which on Mathlib takes longer than an item
# may. So that is done at once, and not in the item's time.
_SEARCH = "example (a b : Nat) : a + b = b + a := by exact?\n"
_SEARCHES = re.compile(r"(?:exact|apply|try)\?")


def is_search(text: str) -> bool:
    """Whether the text gets the header's index. Any other that searches builds its own."""
    return bool(_SEARCHES.search(text))


def warm_ups(header: Header, text: str) -> list[WarmUp]:
    if header.prelude:
        return []
    # A project's own module counts too, since it may well import Mathlib.
    may_have_mathlib = any(module.partition(".")[0] not in TOOLCHAIN_LIBRARIES for module in header.modules)
    bodies = [_COMMON, _MATHLIB] if may_have_mathlib else [_COMMON]
    search = [WarmUp(f"{header}{_SEARCH}", 0)] if is_search(text) else []
    return search + [WarmUp(f"{header}{body}", _POPULAR, parks=body == bodies[-1]) for body in bodies]
