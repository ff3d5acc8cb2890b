"""Hashes, and the canonical encodings of JSON and text that are hashed.

Every stored hash depends on the bytes that these functions produce, so their output must never change.
"""

import hashlib
import io
import json
import operator
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

SHA256_PATTERN = r"^[0-9a-f]{64}$"
_PRETTY = json.JSONEncoder(
    sort_keys=True, ensure_ascii=False, allow_nan=False, indent=2, default=operator.call
)


def sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def file_sha256(path: Path) -> str:
    """Hashes a file without holding all of it in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_line(value: Any) -> bytes:
    """JSON on one line, with sorted keys and no newline."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False).encode()


def pretty(value: Any) -> bytes:
    """Indented JSON with sorted keys and a final newline: the form of every generated `.json`.

    A function inside `value` is called when its turn comes, and its result is written in its place. That way
    a large part need be in memory only while it is being written.
    """
    pieces, buffer = _PRETTY.iterencode(value), io.BytesIO()
    # The pieces are joined in batches, since holding all of them would take ten times the output's size.
    while some := "".join(islice(pieces, 4096)):
        buffer.write(some.encode())
    buffer.write(b"\n")
    return buffer.getvalue()


def jsonl(rows: Iterable[Any]) -> bytes:
    buffer = io.BytesIO()
    buffer.writelines(json_line(row) + b"\n" for row in rows)
    return buffer.getvalue()


def lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sha256_lf(text: str) -> str:
    """The hash of a text, whatever line ends it was saved with."""
    return sha256(lf(text))


def lean_text(source: str) -> str:
    """Lean source in the form that is checked and hashed: with LF line ends and no byte-order mark."""
    return lf(source).lstrip("\ufeff")
