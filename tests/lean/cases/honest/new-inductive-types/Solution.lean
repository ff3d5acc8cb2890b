mutual
inductive Rose
  | node (children : List Forest)
inductive Forest
  | grove (rose : Rose)
end

structure Swap (a b : Nat) where
  tree : Rose
  holds : a + b = b + a

theorem goal (a b : Nat) : a + b = b + a := (Swap.mk (.node []) (Nat.add_comm a b)).holds
