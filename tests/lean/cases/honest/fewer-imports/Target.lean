import Lean

theorem goal (a b : Nat) : a + b = b + a := sorry
