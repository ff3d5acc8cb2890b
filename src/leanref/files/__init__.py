"""Reading users' files, writing ours, and naming both by hash."""
