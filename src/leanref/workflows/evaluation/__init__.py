"""Private. Grades a prover's samples on a dataset with `grade-lean` jobs, and scores them."""
