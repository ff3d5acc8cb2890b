structure Point where
  x : Nat

instance : LE Point := ⟨fun _ _ => True⟩

theorem goal (a b : Point) : a ≤ b := trivial
