theorem goal (h : False) : 1 = 2 := h.elim
