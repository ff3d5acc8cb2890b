"""Reads Lean text without running Lean: comments, strings, headers and commands.

Start at scanner.py, which splits a file into commands. responses.py turns a model's reply into a Lean file.
"""
