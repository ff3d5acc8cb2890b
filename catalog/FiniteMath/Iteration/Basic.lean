/-! The orbit of a point under a map. -/

namespace FiniteMath

/-- `orbit f x k` is `f` applied `k` times to `x`. -/
def orbit {α : Type} (f : α → α) (x : α) : Nat → α
  | 0 => x
  | k + 1 => f (orbit f x k)

def Monotone (f : Nat → Nat) : Prop :=
  ∀ a b, a ≤ b → f a ≤ f b

theorem orbit_le_orbit {f : Nat → Nat} (mono : Monotone f) {x y : Nat} (h : x ≤ y) (k : Nat) :
    orbit f x k ≤ orbit f y k := by
  induction k with
  | zero => exact h
  | succ k ih => exact mono _ _ ih

theorem orbit_shift {α : Type} (f : α → α) (x : α) (k : Nat) :
    orbit f (f x) k = f (orbit f x k) := by
  induction k <;> simp [orbit, *]

theorem orbit_ascends {f : Nat → Nat} (mono : Monotone f) {x : Nat} (h : x ≤ f x) (k : Nat) :
    orbit f x k ≤ f (orbit f x k) :=
  orbit_shift f x k ▸ orbit_le_orbit mono h k

end FiniteMath
