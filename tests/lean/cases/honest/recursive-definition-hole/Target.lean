def log (n : Nat) : Nat := sorry

theorem goal : log 1 = 0 := sorry
