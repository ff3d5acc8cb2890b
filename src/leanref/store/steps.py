"""The steps of episodes. Each step is stored as an object, and a row has its place and its verdict."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa

from leanref.files.hashing import sha256
from leanref.results.episodes import Step
from leanref.store.database import Database
from leanref.store.objects import ObjectStore
from leanref.store.schema import closed_runs, objects, steps
from leanref.store.transitions import lock_job

_IN_ORDER = sa.select(steps).order_by(steps.c.task, steps.c.episode, steps.c.number)


@dataclass(frozen=True)
class StepRow:
    # The `seq` of the job that opened the run, and the task's place in that run.
    run: int
    task: int
    episode: int
    number: int
    action: str
    sha256: str
    # The hash of the Idempotency-Key that it was sent with.
    key: str | None = None
    # How many times grading the step has finished. It is graded again after a fault of ours.
    tries: int = 0
    verdict: str | None = None
    reason: str | None = None
    seconds: float = 0

    @property
    def place(self) -> dict[str, int]:
        return {"run": self.run, "task": self.task, "episode": self.episode, "number": self.number}


def _rows(connection: sa.Connection, **having: int) -> list[StepRow]:
    return [StepRow(**row._mapping) for row in connection.execute(_IN_ORDER.filter_by(**having))]


def _is_closed(connection: sa.Connection, run: int) -> bool:
    return connection.scalar(sa.select(closed_runs.c.run).filter_by(run=run)) is not None


class Steps:
    def __init__(self, database: Database, objects: ObjectStore) -> None:
        self._database, self._objects = database, objects

    def rows(self, run: int, **having: int) -> list[StepRow]:
        with self._database.read() as connection:
            return _rows(connection, run=run, **having)

    def step(self, row: StepRow) -> Step:
        return Step.model_validate_json(self._objects.get(row.sha256))

    def lines(self, run: int) -> Iterator[bytes]:
        """The run's transcript."""
        return (self._objects.get(row.sha256) + b"\n" for row in self.rows(run))

    def size(self, run: int) -> int:
        query = sa.select(sa.func.sum(objects.c.size)).join(steps, steps.c.sha256 == objects.c.sha256)
        with self._database.read() as connection:
            return int(connection.scalar(query.where(steps.c.run == run)) or 0)

    def submissions(self, run: int) -> int:
        """How many of the run's submissions have been graded at least once."""
        query = sa.select(sa.func.count()).select_from(steps).filter_by(run=run, action="submit")
        with self._database.read() as connection:
            return connection.execute(query.where(steps.c.tries > 0)).scalar_one()

    def count(self, run: int) -> int:
        with self._database.read() as connection:
            query = sa.select(sa.func.count()).select_from(steps).filter_by(run=run)
            return connection.execute(query).scalar_one()

    def begin(
        self,
        run: int,
        task: int,
        episode: int,
        key: str | None,
        decide: Callable[[Sequence[StepRow], bool], Step | StepRow],
    ) -> tuple[StepRow, bool]:
        """Calls `decide`, and records the step that it returns. Returns the row, and whether it is new.

        `decide` is given the episode's rows and whether the run is closed; neither can change meanwhile. It
        may return an existing row instead of a new step.
        """
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            lock_job(connection, run)
            found = decide(
                _rows(connection, run=run, task=task, episode=episode), _is_closed(connection, run)
            )
            if isinstance(found, StepRow):
                return found, False
            row = StepRow(run, task, episode, found.number, found.action, self._put(connection, found), key)
            connection.execute(sa.insert(steps), asdict(row))
            return row, True

    def finish(self, row: StepRow, step: Step) -> StepRow:
        """Records a step's outcome, unless another process did so first. Returns the row as it is now."""
        with self._database.write() as connection:
            self._database.lock(connection, "objects", shared=True)
            outcome = replace(row, verdict=step.verdict, reason=step.reason, seconds=step.seconds)
            outcome = replace(outcome, sha256=self._put(connection, step), tries=row.tries + 1)
            connection.execute(
                sa.update(steps).filter_by(**row.place, tries=row.tries).values(asdict(outcome))
            )
            return _rows(connection, **row.place)[0]

    def _put(self, connection: sa.Connection, step: Step) -> str:
        line = step.as_line()
        self._objects.add(connection, {sha256(line): line})
        return sha256(line)

    def close(self, run: int) -> None:
        with self._database.write() as connection:
            lock_job(connection, run)
            connection.execute(self._database.insert(closed_runs).on_conflict_do_nothing(), {"run": run})

    def is_closed(self, run: int) -> bool:
        with self._database.read() as connection:
            return _is_closed(connection, run)
