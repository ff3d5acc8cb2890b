def root : Nat := sorry

theorem root_squared : root * root = 49 := sorry
