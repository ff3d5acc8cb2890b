"""What a Lean text is compiled with: its toolchain, its dependencies and its project's own modules.

Start at workspace.py, which holds all three for one project. files.py reads a project without Lean, and
lake.py asks Lake about it. An environment (environments.py) is a project's dependencies, built in advance.
"""
