"""The HTTP API and its dashboard. Start at app.py, which puts them together.

routes/ parses each request, and service.py does the work. Users depend on the routes, and not on this Python.
"""
