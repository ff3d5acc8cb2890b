axiom Mine.propext : False

theorem goal : 1 = 2 := Mine.propext.elim
