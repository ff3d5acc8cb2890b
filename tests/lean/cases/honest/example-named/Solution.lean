theorem mine (n : Nat) : n < n + 1 := by omega
