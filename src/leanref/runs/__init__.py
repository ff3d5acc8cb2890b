"""Private. What every track asks of a run: metadata, selection, responses and the shape of a score."""
