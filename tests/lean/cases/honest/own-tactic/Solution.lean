import Lean
open Lean Elab Tactic

elab "commute" : tactic => do evalTactic (← `(tactic| apply Nat.add_comm))

theorem goal (a b : Nat) : a + b = b + a := by commute
