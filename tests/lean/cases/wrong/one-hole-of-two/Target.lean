theorem goal (a b : Nat) : a + b = b + a := sorry

theorem second : 1 = 2 := sorry
