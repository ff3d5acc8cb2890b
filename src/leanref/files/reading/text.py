"""Reads a file and decodes it to text. Also parses TOML and timestamps."""

import json
import re
import tomllib
from datetime import datetime
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem, TooLarge
from leanref.limits import MIB
from leanref.settings import input_limits


def read_file(path: Path, max_bytes: int | None = None) -> bytes:
    """Reads a file, and stops with `TooLarge` once it exceeds `max_bytes` (by default, a request's limit)."""
    limit = input_limits().max_request_mb * MIB if max_bytes is None else max_bytes
    parts: list[bytes] = []
    size = 0
    try:
        with path.open("rb") as file:
            while size <= limit and (part := file.read(MIB)):
                parts.append(part)
                size += len(part)
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}", str(path))) from None
    if size > limit:
        raise TooLarge(Problem(f"is larger than the limit of {limit / MIB:g} MiB", str(path)))
    return b"".join(parts)


def decode(data: bytes, name: str) -> str:
    """The text of a file, without its byte-order mark. Line ends are left as they are."""
    # This looks only at the first bytes, so it works for text that is not JSON too.
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        cause = f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}"
        raise InputError(Problem(f"{cause}; save the file as UTF-8", name, line)) from None


def is_plain_utf8(data: bytes) -> bool:
    return json.detect_encoding(data) == "utf-8"


def decode_lean(data: bytes, name: str) -> str:
    """Decodes a Lean file for a job.

    If the file was not plain UTF-8, the text starts with a byte-order mark. That lets the job warn that Lean
    itself would refuse the file.
    """
    return ("" if is_plain_utf8(data) else "\ufeff") + decode(data, name)


def read_toml(data: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data, name))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(Problem(f"not valid TOML: {error}", name, int(line[1]) if line else None)) from None


def parse_timestamp(text: str) -> datetime:
    """An ISO 8601 time with a zone. Raises `ValueError`, so that it can serve in a pydantic validator."""
    try:
        moment = datetime.fromisoformat(re.sub(r"\s+(?=Z$|[+-]\d\d:?\d\d$)", "", text.strip().upper()))
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 time; write it as 2026-01-31T12:00:00+00:00") from None
    if moment.tzinfo is None:
        raise ValueError(f"{text!r} has no time zone; add Z or an offset such as +01:00")
    return moment
