"""Private. The kinds of job, and the runner that every kind shares."""
