"""Works out what a published leaderboard shows: a benchmark's versions, and the runs on each.

Start at releases.py, and then read boards.py.
"""
