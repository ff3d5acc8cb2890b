theorem goal : 2 ^ 200 % 1000000007 < 1000000007 ∧ "𝓝".length = 1 := sorry
