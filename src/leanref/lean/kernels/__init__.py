"""Outside kernels, which check a passing proof once more from an export of it. Start at review.py."""
