/- theorem goal (a b : Nat) : a + b = b + a := by omega -/
