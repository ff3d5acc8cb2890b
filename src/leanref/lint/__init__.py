"""Lint finds flaws in tasks that compile. Audit finds the axioms that a project's theorems rest on.

Start at task.py for lint, and at audit.py for audit. findings.py defines what both report.
"""
