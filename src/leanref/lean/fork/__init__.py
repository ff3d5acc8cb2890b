"""The fast engine: each item runs in a fork of a process that has already imported the item's header.

Start at engine.py. The other half of this engine is the Lean code in `sandbox/driver/Driver/Fork`.
"""
