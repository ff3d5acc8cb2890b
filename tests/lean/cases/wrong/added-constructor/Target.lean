inductive Even : Nat → Prop
  | zero : Even 0

theorem goal : Even 1 := sorry
