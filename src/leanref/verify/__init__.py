"""Private. Recomputes the hashes of what leanref wrote, offline."""
