import FiniteMath.Sums.Basic

/-! Markov chains on the states `0, …, n - 1`, with rational weights. -/

namespace FiniteMath

/-- The weights after one step of `P` from the weights `μ`. -/
def evolve (n : Nat) (P : Nat → Nat → Rat) (μ : Nat → Rat) (j : Nat) : Rat :=
  sumTo n (fun i => μ i * P i j)

/-- Every row of `P` sums to one. Its entries may have any sign. -/
def RowsSumToOne (n : Nat) (P : Nat → Nat → Rat) : Prop :=
  ∀ i, i < n → sumTo n (P i) = 1

/-- As much flows from `i` to `j` as from `j` to `i`. -/
def DetailedBalance (n : Nat) (P : Nat → Nat → Rat) (π : Nat → Rat) : Prop :=
  ∀ i j, i < n → j < n → π i * P i j = π j * P j i

theorem outflow {n : Nat} {P : Nat → Nat → Rat} (rows : RowsSumToOne n P) (μ : Nat → Rat)
    {i : Nat} (hi : i < n) : sumTo n (fun j => μ i * P i j) = μ i := by
  rw [← mul_sumTo, rows i hi, Rat.mul_one]

end FiniteMath
