opaque secret : Nat := 3

theorem goal : secret = 3 := sorry
