-- No sorry, axiom or unsafe here.
def word := "sorry"

theorem goal (a b : Nat) : a + b = b + a := by /- sorry -/ omega
