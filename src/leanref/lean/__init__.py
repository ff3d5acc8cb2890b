"""Checks and grades Lean texts, each in a sandbox. Start at checker.py, which turns a task into a verdict.

A task (tasks.py, grading.py) puts questions to an engine (engine.py). The engine has them answered by the
driver, which is our program inside the sandbox; its source is in `sandbox/driver`. The judge is a process of
the driver that audits a text's declarations without running any of the text's code.

A target is a text whose holes, the declarations with a `sorry`, a solution has to fill. A header is the
`import` lines of a text. `project/` deals with toolchains, dependencies and Lake.
"""
