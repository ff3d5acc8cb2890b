def sign : Nat → Nat
  | 1 => 0
  | _ => 1

theorem goal : sign 1 = 0 := rfl
