"""Scores, intervals and ranking, as pure functions of standings. Start at comparison.py."""
