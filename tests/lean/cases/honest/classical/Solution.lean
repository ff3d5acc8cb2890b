open Classical in
theorem goal (p : Prop) : ¬¬p → p := fun h => byContradiction h
