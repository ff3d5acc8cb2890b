"""Toolchains, environments, and a Lake project as Lake sees it."""
