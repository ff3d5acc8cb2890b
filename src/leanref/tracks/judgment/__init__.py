"""Private. The editorial-judgment track: a record of rulings becomes tasks, and answers become a report."""
