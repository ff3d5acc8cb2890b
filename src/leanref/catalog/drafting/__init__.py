"""Private. Drafting the Lean fields of a core from its theorem."""
