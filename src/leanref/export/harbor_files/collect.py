"""Runs as root in the agent's container once the agent is done, and hands over its answer, bounded."""

import hashlib
import json
import os
import stat
import sys
from pathlib import Path

ANSWER = Path("/output/answer.json")
HANDOFF = Path("/handoff")
MAX_BYTES = 65_536


def read_answer(path: Path, max_bytes: int) -> tuple[bytes, str | None]:
    """The bytes, or why there are none. A link is not followed and a pipe is not waited for."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b"", "missing-or-link"
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            return b"", "not-a-regular-file"
        data = os.read(descriptor, max_bytes + 1)
    finally:
        os.close(descriptor)
    return (data, None) if len(data) <= max_bytes else (b"", "too-large")


def collect(answer: Path, handoff: Path, max_bytes: int = MAX_BYTES) -> None:
    data, reason = read_answer(answer, max_bytes)
    record = {
        "schema_version": 1,
        "policy": "bounded-answer-before-transfer-v1",
        "status": "rejected" if reason else "captured",
        "reason": reason,
        "raw_bytes": len(data),
        "raw_sha256": hashlib.sha256(data).hexdigest(),
    }
    (handoff / "answer.bin").write_bytes(data)
    (handoff / "collection.json").write_text(json.dumps(record))


if __name__ == "__main__":
    path, limit = sys.argv[1:] or (str(ANSWER), str(MAX_BYTES))
    collect(Path(path), HANDOFF, int(limit))
