"""Reads users' files, writes ours, and identifies both by their hashes.

Start at tree.py, which is how a job sees its input files. The `reading` package parses text, JSON and TOML.
"""
