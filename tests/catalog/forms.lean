/- Every theorem here is drafted and checked. /- A nested comment, with a decoy:
theorem decoy : False := sorry -/ -/
import Lib.Base

@[simp] theorem attributed (n : Nat) : twice n = 2 * n := by unfold twice; omega
@[simp]
private theorem hidden (n : Nat) : twice n % 2 = 0 := by simp

theorem uses_a_simp_lemma (n : Nat) : twice (twice n) = 2 * (2 * n) := by simp

theorem ε₀_über' : '"' ≠ '(' ∧ "-- :=" ≠ "/-" := by decide

theorem «with spaces» : True := trivial

theorem universes.{u} {α : Sort u} (a : α) : a = a := rfl

theorem aligned (p q : Prop) (h : p) : q → p := by intro _
                                                   exact h

open Nat in
theorem opened (n : Nat) : succ n ≠ zero := succ_ne_zero n

theorem by_arms : ∀ n : Nat, n = 0 ∨ 0 < n
  | 0 => .inl rfl
  | _ + 1 => .inr (Nat.succ_pos _)

theorem by_where : True ∧ 1 = 1 where
  left := trivial
  right := rfl

theorem recursive (n : Nat) : 0 + n = n :=
  match n with
  | 0 => rfl
  | n + 1 => congrArg (· + 1) (recursive n)

attribute [local simp] recursive

namespace Shape

inductive Tree where
  | leaf
  | node (left right : Tree)

def Tree.size : Tree → Nat
  | leaf => 1
  | node l r => l.size + r.size

instance : Add Tree := ⟨.node⟩

local notation "‖" t "‖" => Tree.size t

protected theorem Tree.size_pos : ∀ t : Tree, 0 < size t
  | leaf => by decide
  | node l _ => Nat.add_pos_left l.size_pos _

theorem size_add (a b : Tree) : ‖a‖ < ‖a + b‖ := Nat.lt_add_of_pos_right b.size_pos

section
variable {α : Type} [Inhabited α] (n : Nat) (h : 0 < n)

include h in
theorem included : n ≠ 0 := by omega

omit [Inhabited α] in
theorem omitted (a : α) : a = a := rfl

theorem unused_instance (a : α) : [a].length = 1 := rfl

theorem _root_.rooted : n ≤ twice n := by simp; omega
end

end Shape
