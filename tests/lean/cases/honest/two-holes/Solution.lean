theorem goal (a b : Nat) : a + b = b + a := by omega

theorem second : 1 + 2 = 2 + 1 := goal 1 2
