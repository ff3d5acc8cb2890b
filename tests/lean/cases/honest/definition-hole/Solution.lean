def answer : Nat := 7

theorem goal : answer * answer = 49 := rfl
