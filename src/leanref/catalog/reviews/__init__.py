"""Private. Reviews, as `catalog review` records them and as the benchmark's rounds do."""
