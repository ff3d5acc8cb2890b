unsafe def peek : Nat := unsafeCast ()
structure Tag deriving TypeName
theorem goal (n : Nat) : n - n = 0 := Nat.sub_self n
