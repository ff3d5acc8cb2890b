unsafe def answer : Empty := answer
