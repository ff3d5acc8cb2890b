def small : Fin 3 := ⟨2, by omega⟩
