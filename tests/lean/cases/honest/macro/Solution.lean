macro "crush" : tactic => `(tactic| first | rfl | omega)

theorem goal (a b : Nat) : a + b = b + a := by crush
