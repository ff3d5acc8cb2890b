"""The Lean track: scores and verifies runs of Lean proofs, on a catalog or on given targets.

Start at score.py. The proofs themselves are judged in `leanref.lean`.
"""
