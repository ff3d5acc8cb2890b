def answer : Nat := sorry

theorem goal : answer * answer = 49 := sorry
