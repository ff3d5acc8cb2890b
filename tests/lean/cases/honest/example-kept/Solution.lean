example : True := trivial

example (n : Nat) : n < n + 1 := by omega
