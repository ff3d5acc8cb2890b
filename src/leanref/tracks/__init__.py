"""The ways of asking and grading. Each is a folder here that implements `Track`. Start at track.py."""
