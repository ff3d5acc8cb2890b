theorem goal : 1 = 2 := by omega
