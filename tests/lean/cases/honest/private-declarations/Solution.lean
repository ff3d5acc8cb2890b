private def plus (a b : Nat) := a + b

private theorem step (a b : Nat) : plus a b = plus b a := Nat.add_comm a b

theorem goal (a b : Nat) : a + b = b + a := step a b
