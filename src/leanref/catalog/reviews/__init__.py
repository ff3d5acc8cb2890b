"""Reads and writes the reviews of cores and graph tasks. Start at model.py.

records.py handles the files of `leanref catalog review`, and rounds.py reads the benchmark's review rounds.
"""
