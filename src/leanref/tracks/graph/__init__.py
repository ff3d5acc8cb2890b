"""The graph track: questions about which modules import which, and which theorems a proof uses.

Start at operations.py for the questions, and rules.py for how an answer is graded.
"""
