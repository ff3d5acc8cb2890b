theorem goal (α : Sort u) (a b : α) : a = b := sorry
