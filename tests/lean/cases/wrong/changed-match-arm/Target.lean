def sign : Nat → Nat
  | 0 => 0
  | _ + 1 => 1

theorem goal : sign 1 = 0 := sorry
