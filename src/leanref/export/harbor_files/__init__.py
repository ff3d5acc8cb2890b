"""Scripts that are copied into Harbor tasks. They use the standard library alone."""
