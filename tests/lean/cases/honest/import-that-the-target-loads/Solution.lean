import Std.Data.TreeMap.Basic
import Init.Data.Nat.Basic
theorem goal (n : Nat) : n - n = 0 := Nat.sub_self n
