"""Graders' unfinished work: one JSON value for each token and frozen run."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from leanref.store.database import Database
from leanref.store.schema import drafts, jobs


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, job_id: str, owner: str) -> Any | None:
        with self._database.read() as connection:
            return connection.scalar(sa.select(drafts.c.value).filter_by(job_id=job_id, owner=owner))

    def of_job(self, job_id: str) -> dict[str, Any]:
        """Every grader's draft for one run, by owner."""
        with self._database.read() as connection:
            return _of_job(connection, job_id)

    def put(self, job_id: str, owner: str, value: Any) -> None:
        self.update(job_id, owner, lambda _: value)

    def update(self, job_id: str, owner: str, change: Callable[[dict[str, Any]], Any]) -> Any:
        """Sets the owner's draft to what `change` returns, given all of the run's drafts by owner.

        No draft of the run can change meanwhile. `change` runs inside the transaction, so it must not write
        to the store.
        """
        with self._database.write() as connection:
            value = change(_locked(connection, job_id))
            row = {"job_id": job_id, "owner": owner, "value": value}
            connection.execute(
                self._database.upsert(drafts), {**row, "updated_at": self._database.now(connection)}
            )
        return value

    def move(self, job_id: str, heir: str, choose: Callable[[dict[str, Any]], str | None]) -> None:
        """Gives `heir` the draft of the owner that `choose` picks, if it picks one, replacing the
        heir's own.
        """
        with self._database.write() as connection:
            if owner := choose(_locked(connection, job_id)):
                connection.execute(sa.delete(drafts).filter_by(job_id=job_id, owner=heir))
                connection.execute(sa.update(drafts).filter_by(job_id=job_id, owner=owner).values(owner=heir))

    def delete(self, job_id: str, owner: str) -> None:
        with self._database.write() as connection:
            connection.execute(sa.delete(drafts).filter_by(job_id=job_id, owner=owner))


def _locked(connection: sa.Connection, job_id: str) -> dict[str, Any]:
    connection.execute(sa.select(jobs.c.seq).filter_by(id=job_id).with_for_update(key_share=True))
    return _of_job(connection, job_id)


def _of_job(connection: sa.Connection, job_id: str) -> dict[str, Any]:
    query = sa.select(drafts.c.owner, drafts.c.value).filter_by(job_id=job_id).order_by(drafts.c.owner)
    return {row.owner: row.value for row in connection.execute(query)}
