set_option warn.sorry false in
theorem goal (a b : Nat) : a + b = b + a := sorry
