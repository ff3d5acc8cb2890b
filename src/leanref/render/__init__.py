"""Shows results to people and to CI: terminal text, Markdown, annotations and pages."""
