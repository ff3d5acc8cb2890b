"""What a published leaderboard says: the versions of a benchmark, and the runs on each."""
