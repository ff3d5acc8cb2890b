"""Writes the pages of docs/generated from the code. `make docs` runs it. Start at pages.py."""
