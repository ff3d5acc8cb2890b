"""The stored results, each as a typed model that writes and reads it, and the means to check one.

Start at stored.py. The models are in lean.py, evaluation.py and reports.py; subject.py serves `verify`.
"""
