def base : Nat := 1
def next : Nat := base + 1

theorem goal : next = 3 := sorry
