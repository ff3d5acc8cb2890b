"""One module for each command, or group of commands. check.py is a short one to start with."""
