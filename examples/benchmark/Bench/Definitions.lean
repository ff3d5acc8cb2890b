def double (n : Nat) : Nat := n + n

/-- Meant to be 1 + 2 + ... + n. The manual's walk-through repairs it. -/
def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + n
