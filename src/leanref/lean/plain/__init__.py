"""The slower engine, for any version of Lean: the `lean` command compiles, and the judge is interpreted.

Start at engine.py. The other half of this engine is `sandbox/driver/Driver/Plain.lean`.
"""
