"""Loads a catalog, extracts each core's Lean task and reference, and tracks which cores are reviewed.

Start at model.py for what a loaded catalog is, and then load.py.

"The benchmark" in these files is the published benchmark whose catalog format leanref reads. Its hashes have
to be reproduced exactly, which explains several special cases.
"""
