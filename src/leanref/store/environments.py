"""The named environments that workers have reported."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from leanref.lean.project.named import Named
from leanref.store.database import Database
from leanref.store.schema import environments

# A name that no worker has reported for this long is gone.
_KEPT_SECONDS = 86_400


class NamedEnvironments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, held: Iterable[Named], removed: Collection[str] = ()) -> None:
        """Records the environments that a worker holds. If workers disagree on a name, the newest
        one wins.
        """
        with self._database.write() as connection:
            now = self._database.now(connection)
            gone = environments.c.name.in_(removed) | (environments.c.seen_at < now - _KEPT_SECONDS)
            connection.execute(sa.delete(environments).where(gone))
            for named in held:
                row = {"prepared_at": named.prepared_at, "seen_at": now, "definition": named.model_dump()}
                insert = self._database.insert(environments).values(name=named.name, **row)
                is_newer = environments.c.prepared_at <= named.prepared_at
                connection.execute(
                    insert.on_conflict_do_update(index_elements=["name"], set_=row, where=is_newer)
                )

    def all(self) -> dict[str, Named]:
        with self._database.read() as connection:
            fresh = environments.c.seen_at >= self._database.now(connection) - _KEPT_SECONDS
            rows = connection.execute(sa.select(environments).where(fresh).order_by(environments.c.name))
            return {row.name: Named.model_validate(row.definition) for row in rows}
