inductive Term
  | one
  | sum (parts : List Term)
  deriving Repr, BEq

partial def search (n : Nat) : Nat := search (n + 1)

theorem goal (a b : Nat) : a + b = b + a := by omega
