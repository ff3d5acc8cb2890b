"""Private. Loading a catalog and extracting its references."""
