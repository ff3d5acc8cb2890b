"""Running totals, so that counts, metrics and quotas cost the same however much is stored."""

from collections.abc import Mapping

import sqlalchemy as sa

from leanref.store.database import Database
from leanref.store.schema import counters


class Counters:
    def __init__(self, database: Database) -> None:
        insert = database.insert(counters)
        self._bump = insert.on_conflict_do_update(
            index_elements=[counters.c.name], set_={"value": counters.c.value + insert.excluded.value}
        )

    def bump(self, connection: sa.Connection, amounts: Mapping[str, float]) -> None:
        if rows := [{"name": name, "value": amounts[name]} for name in sorted(amounts) if amounts[name]]:
            connection.execute(self._bump, rows)
