import Bench.Definitions

theorem double_even (n : Nat) : double n % 2 = 0 := by
  unfold double
  omega

theorem sumTo_mono (n : Nat) : sumTo n ≤ sumTo (n + 1) := by
  rw [sumTo]
  omega

theorem sumTo_le_square (n : Nat) : sumTo n ≤ n * n := by
  sorry
