"""The dataset track: reads public datasets and provers' samples as they are published, and scores them.

Start at problems.py, and then read samples.py and report.py.
"""
