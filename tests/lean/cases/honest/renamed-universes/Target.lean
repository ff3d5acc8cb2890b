theorem goal {α : Sort u} (a : α) : a = a := sorry
