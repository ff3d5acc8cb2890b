"""Private. Bundles for others to use: exports, archives and Harbor tasks."""
