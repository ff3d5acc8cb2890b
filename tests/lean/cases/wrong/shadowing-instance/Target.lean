theorem goal : (2 : Nat) + 2 = 5 := sorry
