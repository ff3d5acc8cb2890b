structure Point where
  x : Nat

instance : LE Point := ⟨fun a b => a.x ≤ b.x⟩

theorem goal (a b : Point) : a ≤ b := sorry
