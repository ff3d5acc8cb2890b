"""Lets `python -m leanref` run the command line."""

from leanref.cli import main

main()
