"""Implements `leanref verify`: recomputes, offline, all that can be derived in a result or an export.

Start at checks.py. `--regrade`, which runs Lean again, starts at regrading.py.
"""
