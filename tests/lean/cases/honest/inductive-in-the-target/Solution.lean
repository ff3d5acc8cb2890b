inductive Tree
  | leaf
  | node (left right : Tree)

def Tree.mirror : Tree → Tree
  | leaf => leaf
  | node l r => node r.mirror l.mirror

theorem goal (t : Tree) : t.mirror.mirror = t := by
  induction t <;> simp_all [Tree.mirror]
