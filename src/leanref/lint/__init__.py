"""What is wrong with a task that compiles, and what a project's theorems rest on."""
