"""Typed models that write and read each stored result, and the means to check a result.

Start at stored.py. The main models are in lean.py, evaluation.py, episodes.py and reports.py. subject.py
keeps track of what `leanref verify` has checked.
"""
