"""The prose track: people mark answers in natural language against a rubric.

A run is first frozen with its rubric, then marked on worksheets, and then scored. Start at freeze.py.
"""
