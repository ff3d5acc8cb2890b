"""Private. Toolchains, project builds, checking and grading."""
