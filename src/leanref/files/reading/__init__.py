"""The one reader of users' files, for the CLI and the API alike.

It accepts text as editors, shells and notebooks save it, and refuses what is ambiguous with the
file, the line and the cure.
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
