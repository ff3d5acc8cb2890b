"""Drafts the Lean fields of a core from its theorem, for `leanref catalog add`.

The main work is to choose which earlier commands of the file the theorem needs. Start at drafter.py.
"""
