"""One module for each command or group. Each has `register(app)` and defers its heavy imports."""
