"""The episodes track: an agent attempts Lean tasks, with Lean's feedback, under a budget.

Start at rules.py.
"""
