"""Carries a stored run to a new version of its tasks. Start at catalog.py or dataset.py."""
