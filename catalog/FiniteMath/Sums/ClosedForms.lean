import FiniteMath.Sums.Basic

/-! Closed forms of finite sums. -/

namespace FiniteMath

theorem sum_naturals (n : Nat) : sumTo n (fun i => i + 1) = n * (n + 1) / 2 := by
  induction n with
  | zero => grind [sumTo]
  | succ n ih =>
    rw [sumTo, ih]
    grind

/-- The sum of the first cubes is the square of the sum of their bases. -/
theorem sum_cubes (n : Nat) :
    sumTo n (fun i => (i + 1) ^ 3) = sumTo n (fun i => i + 1) ^ 2 := by
  rw [sum_naturals]
  induction n with
  | zero => grind [sumTo]
  | succ n ih =>
    rw [sumTo, ih]
    grind

theorem sum_geometric (r : Rat) (n : Nat) : (1 - r) * sumTo n (fun i => r ^ i) = 1 - r ^ n := by
  have step (i : Nat) (_ : i < n) : (1 - r) * r ^ i = r ^ i - r ^ (i + 1) := by grind
  rw [mul_sumTo, sumTo_congr step, sumTo_telescope n (fun i => r ^ i), Rat.pow_zero]

/-- The discrete form of integration by parts. -/
theorem sum_by_parts (a b : Nat → Rat) (n : Nat) :
    sumTo n (fun i => a i * (b (i + 1) - b i))
      = a n * b n - a 0 * b 0 - sumTo n (fun i => (a (i + 1) - a i) * b (i + 1)) := by
  induction n with
  | zero => grind [sumTo]
  | succ n ih =>
    rw [sumTo, sumTo, ih]
    grind

end FiniteMath
