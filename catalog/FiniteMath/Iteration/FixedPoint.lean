import FiniteMath.Iteration.Basic

/-! Iterating a monotone map from the bottom finds its least fixed point. -/

namespace FiniteMath

theorem orbit_le_bound {f : Nat → Nat} (mono : Monotone f) {b : Nat} (bound : f b ≤ b) (k : Nat) :
    orbit f 0 k ≤ b := by
  induction k with
  | zero => exact Nat.zero_le b
  | succ k ih => exact Nat.le_trans (mono _ _ ih) bound

theorem fixed_or_large {f : Nat → Nat} (mono : Monotone f) (k : Nat) :
    f (orbit f 0 k) = orbit f 0 k ∨ k < f (orbit f 0 k) := by
  induction k with
  | zero => simp only [orbit]; omega
  | succ k ih =>
    have := orbit_ascends mono (Nat.zero_le (f 0)) (k + 1)
    grind [orbit]

/-- Kleene's theorem on a finite chain, with a bound on the number of steps. -/
theorem least_fixed_point {f : Nat → Nat} (mono : Monotone f) {b : Nat} (bound : f b ≤ b) :
    f (orbit f 0 b) = orbit f 0 b ∧ ∀ p, f p = p → orbit f 0 b ≤ p := by
  refine ⟨?_, fun p fixed => orbit_le_bound mono (Nat.le_of_eq fixed) b⟩
  have small : f (orbit f 0 b) ≤ b := orbit_le_bound mono bound (b + 1)
  have := fixed_or_large mono b
  omega

end FiniteMath
