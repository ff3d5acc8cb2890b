"""Prints text safely to a terminal or a CI log."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# What CI runners would take for a command of their own.
_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[|vso\[)", re.MULTILINE)


def inert(text: str) -> str:
    """Escapes untrusted text, so that it cannot move the cursor or give a command to a CI runner."""
    text = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _COMMAND.sub(lambda match: f"{match[0]} ", text)


def say(text: str) -> None:
    """A line for the person at the terminal. It goes to stderr, so stdout can hold the result alone."""
    print(inert(text), file=sys.stderr, flush=True)


def print_lines(*lines: str) -> None:
    """A result's text, on stdout."""
    print(inert("\n".join(lines)))
