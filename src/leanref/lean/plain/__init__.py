"""The engine for any version of Lean: the `lean` command compiles, and the judge is interpreted."""
