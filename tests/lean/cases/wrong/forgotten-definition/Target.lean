def double (n : Nat) : Nat := n + n

theorem goal : double = double := sorry
