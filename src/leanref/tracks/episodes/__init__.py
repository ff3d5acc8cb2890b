"""Agents' attempts at Lean tasks, with feedback under a budget. Start at rules.py."""
