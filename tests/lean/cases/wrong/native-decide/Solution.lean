theorem goal : 12345 * 6789 = 83810205 := by native_decide
