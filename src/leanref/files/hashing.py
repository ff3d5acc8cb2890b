"""The canonical encodings. Every stored hash depends on these bytes, so they never change."""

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
    """Without holding the file in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_line(value: Any) -> bytes:
    """JSON on one line, with sorted keys and no newline."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False).encode()


def pretty(value: Any) -> bytes:
    """Indented JSON with sorted keys and a final newline: the form of every generated `.json`.

    A function stands for its value, which then need not be in memory before or after it is written.
    """
    pieces, buffer = _PRETTY.iterencode(value), io.BytesIO()
    # A few at a time: all the pieces of a large value together would take ten times its size.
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
    """A text as it is checked and hashed, however it was saved."""
    return lf(source).lstrip("\ufeff")
