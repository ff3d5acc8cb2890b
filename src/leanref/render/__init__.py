"""Shows results to people and to CI: terminal text, Markdown, annotations and pages.

Start at delivery.py, which hands over a Lean job's result. Most other modules show one kind of result.
"""
