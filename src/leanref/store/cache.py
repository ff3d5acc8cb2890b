"""The verdict cache. Writes gather in memory, so that an item costs no transaction of its own."""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from leanref.files.hashing import sha256
from leanref.limits import KIB
from leanref.store.database import Database, StoreError
from leanref.store.schema import verdicts

_GET = sa.select(verdicts.c.checksum, verdicts.c.value).where(verdicts.c.key == sa.bindparam("wanted"))
_MAX_WAITING = 1000
# A larger verdict is not cached: it is rare, and its job already stores one copy of the output.
_MAX_VALUE_BYTES = 64 * KIB


class VerdictCache:
    """Verdicts by key. If the database is down, reads miss and writes are lost, but nothing raises."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._upsert = database.upsert(verdicts)
        self._lock = threading.Lock()
        self._waiting: dict[str, str] = {}

    def get(self, key: str) -> Mapping[str, Any] | None:
        text = self._waiting.get(key) or self._read(key)
        return json.loads(text) if text else None

    def _read(self, key: str) -> str | None:
        with suppress(StoreError), self._database.read() as connection:
            row = connection.execute(_GET, {"wanted": key}).first()
            # A damaged row must never become a verdict.
            if row and row.checksum == sha256(key + row.value):
                return str(row.value)
        return None

    def put(self, key: str, value: Mapping[str, Any]) -> None:
        text = json.dumps(value, separators=(",", ":"))
        if len(text) > _MAX_VALUE_BYTES and "verdict" in value:
            return
        with self._lock:
            self._waiting[key] = text
        if len(self._waiting) >= _MAX_WAITING:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            written = sorted(self._waiting.items())
        if not written:
            return
        with suppress(StoreError), self._database.write() as connection:
            now = self._database.now(connection)
            rows = [
                {"key": key, "written_at": now, "checksum": sha256(key + text), "value": text}
                for key, text in written
            ]
            connection.execute(self._upsert, rows)
        with self._lock:
            for key, text in written:
                if self._waiting.get(key) is text:
                    del self._waiting[key]


class OwnVerdicts:
    """One token's private part of the cache. A hit on another token's verdict would reveal what it sent."""

    def __init__(self, cache: VerdictCache, owner: str) -> None:
        self._cache, self._prefix = cache, key_prefix(owner)

    def get(self, key: str) -> Mapping[str, Any] | None:
        return self._cache.get(self._prefix + key)

    def put(self, key: str, value: Mapping[str, Any]) -> None:
        self._cache.put(self._prefix + key, value)


def key_prefix(owner: str) -> str:
    return f"{owner} "
