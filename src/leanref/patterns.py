"""Patterns that both the command line and the library check. It imports nothing, so `--help` stays quick."""

# An environment's name is a file's name, and a part of a URL.
ENVIRONMENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"
KERNEL_NAME = r"^[a-z0-9][a-z0-9_-]{0,62}$"
