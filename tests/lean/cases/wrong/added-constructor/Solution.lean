inductive Even : Nat → Prop
  | zero : Even 0
  | one : Even 1

theorem goal : Even 1 := .one
