"""Computes scores, intervals and rankings, for every track alike.

Start at standing.py, which defines the input: a `Standing` is what a graded run is reduced to. Then read
comparison.py.
"""
