import FiniteMath.Chains.Basic

/-! What follows from detailed balance. -/

namespace FiniteMath

theorem mass_conserved {n : Nat} {P : Nat → Nat → Rat} (rows : RowsSumToOne n P) (μ : Nat → Rat) :
    sumTo n (evolve n P μ) = sumTo n μ := by
  unfold evolve
  rw [sumTo_comm]
  exact sumTo_congr fun i hi => outflow rows μ hi

theorem stationary_of_balance {n : Nat} {P : Nat → Nat → Rat} {π : Nat → Rat}
    (rows : RowsSumToOne n P) (balance : DetailedBalance n P π) {j : Nat} (hj : j < n) :
    evolve n P π j = π j :=
  calc evolve n P π j = sumTo n (fun i => π j * P j i) := sumTo_congr fun i hi => balance i j hi hj
    _ = π j := outflow rows π hj

/-- Two steps of `P`, as one. -/
def twoSteps (n : Nat) (P : Nat → Nat → Rat) (i k : Nat) : Rat :=
  sumTo n (fun j => P i j * P j k)

theorem balance_twoSteps {n : Nat} {P : Nat → Nat → Rat} {π : Nat → Rat}
    (balance : DetailedBalance n P π) : DetailedBalance n (twoSteps n P) π := by
  intro i k hi hk
  simp only [twoSteps, mul_sumTo]
  refine sumTo_congr fun j hj => ?_
  have first := balance i j hi hj
  have second := balance j k hj hk
  grind

/-- The necessary half of Kolmogorov's criterion, for a cycle of three states. -/
theorem cycle_reversible {n : Nat} {P : Nat → Nat → Rat} {π : Nat → Rat}
    (balance : DetailedBalance n P π) {i j k : Nat} (hi : i < n) (hj : j < n) (hk : k < n)
    (weight : π i ≠ 0) : P i j * P j k * P k i = P i k * P k j * P j i := by
  have ij := balance i j hi hj
  have jk := balance j k hj hk
  have ki := balance k i hk hi
  grind

end FiniteMath
