import Std.Data.TreeSet
theorem goal (n : Nat) : n - n = 0 := sorry
