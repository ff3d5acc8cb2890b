def answer : Empty := sorry
