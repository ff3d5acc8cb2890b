"""Detects a response that is too long or is not valid text, so that it fails alone and its job goes on."""

import re

from leanref.limits import MIB

# Replaces a lone surrogate, which no file can hold. U+FFFF is not a character, so no honest text has it.
_MARK = "\uffff"
_ESCAPE = re.compile(rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)|\\.")
_TEXT = re.compile(rb'"(?:source|response|code|proof|completion)"\s*+:\s*+"(?:[^"\\]++|\\.)*+')


def with_surrogates_marked(data: bytes) -> bytes:
    """Replaces each lone surrogate in a response with `_MARK`, since reading the JSON would fail on it."""
    if not re.search(rb"\\u[dD]", data):
        return data
    return _TEXT.sub(lambda text: _ESCAPE.sub(lambda one: rb"\uffff" if one[1] else one[0], text[0]), data)


def why_unreadable(response: str, limit_mb: int) -> str | None:
    if _MARK in response or re.search("[\ud800-\udfff]", response):
        return "the text has a lone surrogate, which is half of a character"
    if len(response.encode()) > limit_mb * MIB:
        return f"the text is larger than the limit of {limit_mb} MiB"
    return None
