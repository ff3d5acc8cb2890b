namespace MyLib

def double (n : Nat) : Nat := n + n

theorem double_eq (n : Nat) : double n = 2 * n := by
  unfold double
  omega

theorem my_theorem (m n : Nat) : double (m + n) = double m + double n := by
  simp only [double_eq]
  omega

end MyLib
