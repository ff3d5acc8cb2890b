theorem goal (p : Prop) : ¬¬p → p := sorry
