"""The canonical encodings. Every stored hash depends on these bytes, so they never change."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

SHA256_PATTERN = r"^[0-9a-f]{64}$"


def sha256(data: bytes | str) -> str:
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def json_line(value: Any) -> bytes:
    """JSON on one line, with sorted keys and no newline."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False).encode()


def pretty(value: Any) -> bytes:
    """Indented JSON with sorted keys and a final newline: the form of every generated `.json`."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False, allow_nan=False, indent=2).encode() + b"\n"


def jsonl(rows: Iterable[Any]) -> bytes:
    return b"".join(json_line(row) + b"\n" for row in rows)


def lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def sha256_lf(text: str) -> str:
    """The hash of a text, whatever line ends it was saved with."""
    return sha256(lf(text))
