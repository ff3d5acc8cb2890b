/-! Sums of rational numbers over an initial segment of the naturals. -/

namespace FiniteMath

/-- `sumTo n f` is `f 0 + … + f (n - 1)`. -/
def sumTo : Nat → (Nat → Rat) → Rat
  | 0, _ => 0
  | n + 1, f => sumTo n f + f n

theorem sumTo_le {n : Nat} {f g : Nat → Rat} (h : ∀ i, i < n → f i ≤ g i) :
    sumTo n f ≤ sumTo n g := by
  induction n with
  | zero => simp [sumTo]
  | succ n ih =>
    have := ih fun i hi => h i (by omega)
    have := h n (by omega)
    grind [sumTo]

theorem sumTo_congr {n : Nat} {f g : Nat → Rat} (h : ∀ i, i < n → f i = g i) :
    sumTo n f = sumTo n g :=
  Rat.le_antisymm (sumTo_le (by grind)) (sumTo_le (by grind))

theorem sumTo_const (n : Nat) (c : Rat) : sumTo n (fun _ => c) = n * c := by
  induction n <;> grind [sumTo]

theorem sumTo_add (n : Nat) (f g : Nat → Rat) :
    sumTo n (fun i => f i + g i) = sumTo n f + sumTo n g := by
  induction n <;> grind [sumTo]

theorem mul_sumTo (n : Nat) (c : Rat) (f : Nat → Rat) :
    c * sumTo n f = sumTo n (fun i => c * f i) := by
  induction n <;> grind [sumTo]

/-- Two finite sums can be exchanged. -/
theorem sumTo_comm (m n : Nat) (a : Nat → Nat → Rat) :
    sumTo m (fun i => sumTo n (a i)) = sumTo n (fun j => sumTo m (fun i => a i j)) := by
  induction m with
  | zero => simp [sumTo, sumTo_const]
  | succ m ih => simp only [sumTo, sumTo_add, ih]

theorem sumTo_telescope (n : Nat) (a : Nat → Rat) :
    sumTo n (fun i => a i - a (i + 1)) = a 0 - a n := by
  induction n <;> grind [sumTo]

end FiniteMath
