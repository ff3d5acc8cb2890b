import FiniteMath.Chains.Basic

/-! The Metropolis rule turns a symmetric proposal into moves that are in detailed balance. -/

namespace FiniteMath

/-- The chance that a proposed move from `i` to `j` is accepted. -/
def acceptance (π : Nat → Rat) (i j : Nat) : Rat :=
  min 1 (π j / π i)

theorem weight_mul_acceptance {π : Nat → Rat} {i : Nat} (positive : 0 < π i) (j : Nat) :
    π i * acceptance π i j = min (π i) (π j) := by
  have below : π j / π i < 1 ↔ π j < 1 * π i := Rat.div_lt_iff positive
  unfold acceptance
  grind

theorem metropolis_balance {n : Nat} {Q : Nat → Nat → Rat} {π : Nat → Rat}
    (symmetric : ∀ i j, Q i j = Q j i) (positive : ∀ i, i < n → 0 < π i) :
    DetailedBalance n (fun i j => acceptance π i j * Q i j) π := by
  intro i j hi hj
  simp only [← Rat.mul_assoc]
  rw [weight_mul_acceptance (positive i hi), weight_mul_acceptance (positive j hj), symmetric i j]
  grind

end FiniteMath
