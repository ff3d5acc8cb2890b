"""The HTTP API. Its routes are public; this Python package is private."""
