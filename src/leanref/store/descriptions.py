"""A short description of each job's input, for lists of jobs and for finding those on one catalog."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import sqlalchemy as sa

from leanref.store.database import Database, slices
from leanref.store.records import JobRecord, State
from leanref.store.schema import descriptions, jobs

Source = Literal["catalog", "dataset", "export"]


@dataclass(frozen=True)
class Description:
    """What a job was sent: names, but no content. Any reader may see all of it except `theorem`."""

    # Where the job's tasks come from, if not from the request itself. An export is the judgment track's.
    source: Source | None = None
    name: str | None = None
    version: str | None = None
    sha256: str | None = None
    run_id: str | None = None
    model: str | None = None
    # Whether the job scores a run.
    is_run: bool = False
    # The names of the first few files, and the number of the others.
    files: Sequence[str] = ()
    more_files: int = 0
    # For a job that grades one proof, the name of its theorem.
    theorem: str | None = None


@dataclass(frozen=True)
class ScoredSource:
    """A catalog, dataset or export on which runs have been scored."""

    source: Source
    name: str
    runs: int
    models: int
    latest: float


_OWN = [column for column in descriptions.c if column.name != "job"]
_DONE = jobs.c.state == State.COMPLETED.value


def _any_of(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


class Descriptions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, new: Mapping[int, Description], *, replace: bool = False) -> None:
        """Stores descriptions, keyed by their jobs' `seq`. Existing ones stay unless `replace` is set."""
        if not new:
            return
        keeping = self._database.insert(descriptions).on_conflict_do_nothing()
        with self._database.write() as connection:
            rows = [{"job": seq, **asdict(new[seq])} for seq in sorted(new)]
            connection.execute(self._database.upsert(descriptions) if replace else keeping, rows)

    def of(self, seqs: Iterable[int]) -> dict[int, Description]:
        with self._database.read() as connection:
            return {
                seq: Description(*values)
                for piece in slices(seqs)
                for seq, *values in connection.execute(
                    sa.select(descriptions).where(descriptions.c.job.in_(piece))
                )
            }

    def lacking(self, limit: int) -> list[JobRecord]:
        """The newest jobs that have no description yet.

        It skips `grade-lean` jobs that are not a catalog's run, and episode steps: they are many, and have no
        source.
        """
        query = (
            sa.select(jobs)
            .where(jobs.c.keep | jobs.c.kind.not_in(["grade-lean", "episode-step"]))
            .where(~sa.exists().where(descriptions.c.job == jobs.c.seq))
        )
        with self._database.read() as connection:
            return [
                JobRecord(*row) for row in connection.execute(query.order_by(jobs.c.seq.desc()).limit(limit))
            ]

    def completed(
        self, limit: int | None, before: int | None = None, **having: Any
    ) -> list[tuple[JobRecord, Description]]:
        """The newest completed jobs that have these values, in their own columns or their description's.

        A tuple stands for any of its values. `before` is a job's `seq`.
        """
        columns = {**dict(jobs.c.items()), **dict(descriptions.c.items())}
        query = (
            sa.select(*_OWN, jobs)
            .join_from(descriptions, jobs)
            .where(_DONE, *(columns[name].in_(_any_of(value)) for name, value in having.items()))
            .where(sa.true() if before is None else descriptions.c.job < before)
            .order_by(descriptions.c.job.desc())
            .limit(limit)
        )
        with self._database.read() as connection:
            rows = connection.execute(query)
            return [(JobRecord(*row[len(_OWN) :]), Description(*row[: len(_OWN)])) for row in rows]

    def has_catalog(self, digest: str) -> bool:
        query = sa.select(descriptions.c.job).filter_by(source="catalog", sha256=digest).limit(1)
        with self._database.read() as connection:
            return connection.scalar(query) is not None

    def scored(self) -> list[ScoredSource]:
        """Every source that has a scored run, the one with the latest run first."""
        subject, latest = (descriptions.c.source, descriptions.c.name), sa.func.max(jobs.c.finished_at)
        query = (
            sa.select(*subject, sa.func.count(), sa.func.count(descriptions.c.model.distinct()), latest)
            .join_from(descriptions, jobs)
            .where(_DONE, descriptions.c.is_run, descriptions.c.source.is_not(None))
            .group_by(*subject)
            .order_by(latest.desc())
        )
        with self._database.read() as connection:
            return [ScoredSource(*row) for row in connection.execute(query)]

    def latest_catalogs(self) -> list[tuple[str, float]]:
        """For each catalog's name, the hash that its newest job was given, and that job's time."""
        newest = sa.select(sa.func.max(descriptions.c.job)).filter_by(source="catalog")
        query = (
            sa.select(descriptions.c.sha256, jobs.c.created_at)
            .join_from(descriptions, jobs)
            .where(descriptions.c.job.in_(newest.group_by(descriptions.c.name).correlate(None)))
        )
        with self._database.read() as connection:
            return [(row.sha256, row.created_at) for row in connection.execute(query)]
