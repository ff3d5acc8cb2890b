axiom size : Nat

structure Box where
  tag : Fin (size + 1)

theorem goal (a b : Nat) : a + b = b + a := (fun _ : Option Box => Nat.add_comm a b) none
