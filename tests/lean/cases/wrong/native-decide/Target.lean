theorem goal : 12345 * 6789 = 83810205 := sorry
