theorem goal (xs : List Nat) : (xs ++ []).length = xs.length := sorry
