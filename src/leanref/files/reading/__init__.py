"""Reads users' text, JSON and TOML files, for the CLI and the API alike. Start at parser.py.

It accepts text as editors, shells and notebooks save it. It refuses what is ambiguous, with a message that
gives the file, the line and how to mend it.
"""

from leanref.files.reading.document import Document, JsonPath, describe
from leanref.files.reading.parser import read_json, read_rows
from leanref.files.reading.text import (
    decode,
    decode_lean,
    is_plain_utf8,
    parse_timestamp,
    read_file,
    read_toml,
)

__all__ = [
    "Document",
    "JsonPath",
    "decode",
    "decode_lean",
    "describe",
    "is_plain_utf8",
    "parse_timestamp",
    "read_file",
    "read_json",
    "read_rows",
    "read_toml",
]
