"""The dashboard's routes, one module for each group of pages. Start at overview.py."""
