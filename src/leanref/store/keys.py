"""The public half of every key that has signed a result in this store. No key is ever removed."""

import sqlalchemy as sa

from leanref.files.keys import PublicKey
from leanref.store.database import Database
from leanref.store.schema import public_keys
from leanref.wire import SigningKey


class PublicKeys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._published: set[str] = set()

    def publish(self, key: PublicKey) -> None:
        if key.id not in self._published:
            with self._database.write() as connection:
                row = {"id": key.id, "public_key": key.pem, "published_at": self._database.now(connection)}
                connection.execute(self._database.insert(public_keys).values(row).on_conflict_do_nothing())
            self._published.add(key.id)

    def all(self) -> list[SigningKey]:
        """Newest first."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(public_keys).order_by(public_keys.c.published_at.desc()))
            return [SigningKey.model_validate(row._asdict()) for row in rows]
