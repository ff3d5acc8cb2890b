"""Private. The graph track: questions about import graphs and compiled proofs, graded exactly."""
