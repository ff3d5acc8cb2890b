"""Runs of episodes, for the MCP server, the API's routes and the command line alike. Start at run.py."""
