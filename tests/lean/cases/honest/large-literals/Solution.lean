theorem goal : 2 ^ 200 % 1000000007 < 1000000007 ∧ "𝓝".length = 1 :=
  have : 2 ^ 100 = 1267650600228229401496703205376 := by decide
  ⟨by decide, by decide⟩
