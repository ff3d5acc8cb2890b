def small : Fin 3 := ⟨1, sorry⟩
