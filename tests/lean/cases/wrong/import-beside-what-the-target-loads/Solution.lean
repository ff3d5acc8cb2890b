import Std.Data.TreeSet
import Std.Time
theorem goal (n : Nat) : n - n = 0 := Nat.sub_self n
