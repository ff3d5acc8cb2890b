"""The ways of asking and grading, each in one folder behind `Track`. Start at track.py."""
