"""Private. Confined processes, and the pool that keeps them warm."""
