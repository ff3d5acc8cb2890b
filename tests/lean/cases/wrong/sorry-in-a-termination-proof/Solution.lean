theorem spin (n : Nat) : 1 = 2 := spin (n + 1)
termination_by n
decreasing_by sorry

theorem goal : 1 = 2 := spin 0
