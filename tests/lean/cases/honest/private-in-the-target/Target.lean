private def double (n : Nat) : Nat := n + n

theorem goal (n : Nat) : double n = 2 * n := sorry
