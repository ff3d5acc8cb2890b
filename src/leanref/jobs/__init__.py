"""Jobs: the kinds of work that leanref does, and the runner that the command line and workers share.

Start at kind.py, which says what a kind is. The kinds are in kinds/, and runner.py runs their items.
"""
