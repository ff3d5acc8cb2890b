"""The HTTP routes, one module for each resource. Start at jobs.py; common.py has what they share.

A route's docstring is its entry in the OpenAPI document and in the manual.
"""
