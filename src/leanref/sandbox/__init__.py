"""Runs programs in confinement, with Docker or bubblewrap, and keeps sandboxes warm between items.

Start at base.py, the interface of both back ends. driver.py talks to our program inside a sandbox, and
pool.py chooses the sandbox for each item.
"""
