"""`leanref eval`: grades a prover's samples on a dataset, and scores them. Start at run.py."""
