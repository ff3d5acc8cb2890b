"""Private. The natural-language track: frozen runs, worksheets and their scores."""
