"""Builds what leanref hands to others: a catalog's export, a judgment export, and Harbor tasks.

Start at `export_files` in bundle.py.
"""
