"""The fast engine: each item is a fork of a process that has imported its header."""
