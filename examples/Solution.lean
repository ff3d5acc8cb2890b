def root : Nat := 7

theorem root_squared : root * root = 49 := rfl
