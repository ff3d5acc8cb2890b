theorem goal : ∀ n : Fin 8, n.val * n.val < 50 := sorry
