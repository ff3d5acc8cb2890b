def answer : Nat := sorry

theorem goal : answer = answer := rfl
