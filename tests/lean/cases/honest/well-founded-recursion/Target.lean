def steps (n : Nat) : Nat := if h : n < 2 then 0 else steps (n / 2) + 1
termination_by n
decreasing_by omega

theorem goal (n : Nat) : steps n ≤ n := sorry
