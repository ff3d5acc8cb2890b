"""Stores files ("objects") by their hash, and checks each against that hash whenever it is read."""

import threading
from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from leanref.errors import Fault, InputError
from leanref.files.hashing import sha256
from leanref.files.tree import Objects
from leanref.store.ceilings import ROW_BYTES, bytes_counter, usage_of
from leanref.store.counters import Counters
from leanref.store.database import Database, slices
from leanref.store.schema import catalogs, objects, uploads

_GET = sa.select(sa.case((objects.c.size <= sa.bindparam("most"), objects.c.data))).where(
    objects.c.sha256 == sa.bindparam("digest")
)
_SIZES = sa.select(objects.c.sha256, objects.c.size).where(
    objects.c.sha256.in_(sa.bindparam("digests", expanding=True))
)


class NoSuchObject(InputError):
    def __init__(self, digest: str) -> None:
        super().__init__(f"no object has the hash {digest}; upload it first")


class Damaged(Fault):
    """Stored bytes that no longer have their hash."""


def hash_list(digests: Iterable[str]) -> bytes:
    """Encodes a set of hashes as one object, which all jobs on the same inputs then share."""
    return "".join(f"{digest}\n" for digest in sorted(digests)).encode()


def sizes(connection: sa.Connection, digests: Iterable[str]) -> dict[str, int]:
    """The size of each of these objects that is stored."""
    return {
        row.sha256: row.size
        for piece in slices(digests)
        for row in connection.execute(_SIZES, {"digests": piece})
    }


def _not_uploaded(connection: sa.Connection, digests: Collection[str], owner: str) -> list[str]:
    query = sa.select(uploads.c.sha256).where(uploads.c.owner == owner)
    lacking = set(digests)
    for piece in slices(digests):
        lacking -= set(connection.scalars(query.where(uploads.c.sha256.in_(piece))))
    return sorted(lacking)


class ObjectStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._counters = Counters(database)
        self._insert = database.insert(objects).on_conflict_do_nothing()
        self._upsert = database.upsert(objects)

    def get(self, digest: str) -> bytes:
        return self.get_if_within(digest, 2**62) or b""

    def get_if_within(self, digest: str, most: int) -> bytes | None:
        """An object's bytes, or None if it has more than `most` bytes."""
        with self._database.read() as connection:
            row = connection.execute(_GET, {"digest": digest, "most": most}).first()
        if row is None:
            raise NoSuchObject(digest)
        data: bytes | None = row[0]
        if data is not None and sha256(data) != digest:
            raise Damaged(f"the stored object {digest} is damaged; upload it again or restore a backup")
        return data

    def put(self, data: bytes) -> str:
        return self.upload([data])[0]

    def add(self, connection: sa.Connection, held: Mapping[str, bytes], *, afresh: bool = False) -> None:
        """Stores objects in the caller's transaction.

        With `afresh` it overwrites stored copies, which mends damaged ones and restarts their age for
        pruning.
        """
        if not held:
            return
        now = self._database.now(connection)
        rows = [
            {"sha256": digest, "size": len(held[digest]), "created_at": now, "data": held[digest]}
            for digest in sorted(held)  # One order for all writers, so that none deadlock.
        ]
        connection.execute(self._upsert if afresh else self._insert, rows)

    def upload(self, contents: Iterable[bytes], owner: str | None = None) -> list[str]:
        """Stores objects, mending any damaged copy, and notes that `owner` holds them."""
        pairs = [(sha256(data), data) for data in contents]
        held = dict(sorted(pairs))
        if not held:
            return []
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            if owner is not None:
                # Without this lock, two uploads at once could together pass the token's storage ceiling.
                self._database.lock(connection, "submission")
                new = _not_uploaded(connection, held, owner)
                size = sum(len(held[digest]) + ROW_BYTES for digest in new)
                usage_of(connection, owner).require_storage(size)
            self.add(connection, held, afresh=True)
            if owner is not None and new:
                connection.execute(sa.insert(uploads), [{"sha256": one, "owner": owner} for one in new])
                self._counters.bump(connection, {bytes_counter(owner): size})
        return [digest for digest, _ in pairs]

    def sizes(self, digests: Iterable[str]) -> dict[str, int]:
        with self._database.read() as connection:
            return sizes(connection, digests)

    def missing(self, digests: Collection[str], owner: str | None = None) -> list[str]:
        """The hashes that are not stored or, given an owner, that this owner has not uploaded."""
        if owner is None:
            return sorted(set(digests) - set(self.sizes(digests)))
        with self._database.read() as connection:
            return _not_uploaded(connection, digests, owner)

    def register_catalog(self, digest: str, owner: str) -> None:
        with self._database.write() as connection:
            row = {"sha256": digest, "owner": owner, "created_at": self._database.now(connection)}
            connection.execute(self._database.upsert(catalogs), row)

    def is_catalog(self, digest: str) -> bool:
        with self._database.read() as connection:
            return connection.scalar(sa.select(catalogs.c.owner).filter_by(sha256=digest)) is not None

    def catalogs(self, limit: int = 50) -> list[tuple[str, float]]:
        """The hash and time of the latest uploaded catalogs."""
        query = sa.select(catalogs.c.sha256, catalogs.c.created_at).order_by(catalogs.c.created_at.desc())
        with self._database.read() as connection:
            return [(row.sha256, row.created_at) for row in connection.execute(query.limit(limit))]


class Staged:
    """Reads stored objects, and keeps new ones in memory until the transaction that needs them saves them."""

    def __init__(self, stored: Objects) -> None:
        self._stored = stored
        self._lock = threading.Lock()
        self._new: dict[str, bytes] = {}
        self.used: set[str] = set()
        # The bytes that have been read from the store, counting each object once.
        self.bytes_read = 0

    def get(self, digest: str) -> bytes:
        data = self._new.get(digest)
        if data is None:
            data = self._stored.get(digest)
            self.bytes_read += 0 if digest in self.used else len(data)
        self.used.add(digest)
        return data

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        with self._lock:
            self._new[digest] = data
        self.used.add(digest)
        return digest

    def unsaved(self) -> dict[str, bytes]:
        with self._lock:
            return dict(self._new)

    def saved(self, digests: Iterable[str]) -> None:
        with self._lock:
            for digest in digests:
                self._new.pop(digest, None)
