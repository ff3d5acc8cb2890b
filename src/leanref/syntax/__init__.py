"""Reads Lean text without running Lean: comments, strings, headers and commands. Start at lexer.py."""
