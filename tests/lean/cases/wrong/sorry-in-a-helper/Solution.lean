theorem step (a b : Nat) : a + b = b + a := by admit

theorem goal (a b : Nat) : a + b = b + a := step a b
