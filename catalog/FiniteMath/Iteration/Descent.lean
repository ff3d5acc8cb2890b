import FiniteMath.Iteration.Basic
import FiniteMath.Sums.Basic

/-! Rates for a map that lowers an objective at each step. -/

namespace FiniteMath

theorem linear_rate {α : Type} {f : α → α} {V : α → Rat} {q : Rat} (hq : 0 ≤ q)
    (contracts : ∀ x, V (f x) ≤ q * V x) (x : α) (k : Nat) :
    V (orbit f x k) ≤ q ^ k * V x := by
  induction k with
  | zero => simp [orbit]
  | succ k ih =>
    calc V (orbit f x (k + 1)) ≤ q * V (orbit f x k) := contracts _
      _ ≤ q * (q ^ k * V x) := Rat.mul_le_mul_of_nonneg_left ih hq
      _ = q ^ (k + 1) * V x := by grind

/-- If each of `n` steps gains at least `ε`, the objective had at least `n * ε` to give. -/
theorem progress_bounded {α : Type} {f : α → α} {V gain : α → Rat} {low ε : Rat}
    (descends : ∀ x, V (f x) ≤ V x - gain x) (below : ∀ x, low ≤ V x) (x : α) (n : Nat)
    (large : ∀ k, k < n → ε ≤ gain (orbit f x k)) : n * ε ≤ V x - low := by
  have total : sumTo n (fun _ => ε) ≤ sumTo n (fun k => V (orbit f x k) - V (orbit f x (k + 1))) :=
    sumTo_le fun k hk => by grind [orbit]
  rw [sumTo_const, sumTo_telescope n (fun k => V (orbit f x k))] at total
  have := below (orbit f x n)
  grind [orbit]

end FiniteMath
