"""Patterns of names, for the command line and the library. With no imports, it keeps `--help` quick."""

# An environment's name has to be safe as a file's name and as a part of a URL.
ENVIRONMENT_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$"
KERNEL_NAME = r"^[a-z0-9][a-z0-9_-]{0,62}$"
