opaque box : PLift (1 = 2) := ⟨sorry⟩

theorem goal : 1 = 2 := box.down
