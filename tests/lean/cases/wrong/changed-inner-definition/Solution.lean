def base : Nat := 2
def next : Nat := base + 1

theorem goal : next = 3 := rfl
