"""Grades any number of pairs as `grade-lean` jobs of bounded size, in this process or through a service."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any, Self

from leanref.client import Client
from leanref.errors import Fault, LeanrefError, TooLarge
from leanref.files.tree import MemoryObjects
from leanref.jobs.kind import Context, Outcome
from leanref.jobs.kinds.grade_lean import KIND, GradeLean
from leanref.jobs.runner import run_to_the_end
from leanref.jobs.view import item_view, view
from leanref.lean.checker import Checker
from leanref.lean.project.named import Environments
from leanref.settings import Settings
from leanref.store import Store
from leanref.wire import Options

_JOB_ITEMS = 1000
_JOB_CHARACTERS = 2_000_000
# How many jobs are submitted at once, so that workers have others while one waits for its slowest item.
_JOBS_AHEAD = 4

Pair = dict[str, Any]
OnItem = Callable[[dict[str, Any]], None]


class Grader(ABC):
    """Grades pairs of a target and a solution. Several threads may use one grader at once."""

    def __init__(self, fields: Mapping[str, Any], options: Options, settings: Settings) -> None:
        """`fields` are those that every job's body has, such as `environment` and `policy`."""
        self._fields = {"kind": KIND.name} | {name: value for name, value in fields.items() if value}
        self._options, self._settings = options, settings
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def before_fork(self) -> None:
        """Lets go of what a child process must not inherit."""
        return

    def _bodies(self, pairs: Iterable[Pair]) -> Iterator[dict[str, Any]]:
        most, batch, size = min(_JOB_ITEMS, self._settings.max_items), list[Pair](), 0
        for pair in pairs:
            own = sum(len(value) for value in pair.values() if isinstance(value, str))
            if batch and (len(batch) == most or size + own > _JOB_CHARACTERS):
                yield {**self._fields, "pairs": batch}
                batch, size = [], 0
            batch.append(pair)
            size += own
        if batch:
            yield {**self._fields, "pairs": batch}

    @abstractmethod
    def grade(self, pairs: Iterable[Pair], on_item: OnItem) -> None:
        """Grades the pairs, and calls `on_item` once for each as it finishes, in the calling thread."""

    @abstractmethod
    def result(self, pair: Pair) -> dict[str, Any]:
        """The whole result of a job with one pair, which says under what conditions pairs are graded."""


class LocalGrader(Grader):
    """Grades in this process. Its sandboxes stay warm from one job to the next."""

    def __init__(self, fields: Mapping[str, Any], options: Options, settings: Settings) -> None:
        super().__init__(fields, options, settings)
        self._store = self._resources.enter_context(Store(settings))
        self._cache = self._store.cache
        self._checker = self._resources.enter_context(Checker(settings))

    def before_fork(self) -> None:
        """Closes the database, since an SQLite connection that crosses a fork can corrupt it.

        It reopens when it is next used.
        """
        self._store.database.close()

    def _run(
        self, requests: Iterable[GradeLean], objects: MemoryObjects, on_outcome: Callable[[Outcome], None]
    ) -> None:
        """Runs the items of all the requests as one stream, so that no core waits for a job's
        slowest item.
        """
        environments = Environments.on_this_machine(self._settings)
        items = (item for request in requests for item in KIND.plan(request, objects, environments).items)
        context, use_cache = Context(objects, self._checker), not self._options.no_cache
        run_to_the_end(KIND, items, context, self._cache, on_outcome, use_cache=use_cache)

    def grade(self, pairs: Iterable[Pair], on_item: OnItem) -> None:
        requests = map(GradeLean.model_validate, self._bodies(pairs))
        self._run(requests, MemoryObjects(), lambda one: on_item(item_view(one)))

    def result(self, pair: Pair) -> dict[str, Any]:
        request, objects = GradeLean.model_validate(next(self._bodies([pair]))), MemoryObjects()
        outcomes: list[Outcome] = []
        self._run([request], objects, outcomes.append)
        return view(KIND.assemble(request, outcomes, objects))


class RemoteGrader(Grader):
    """Grades through a service, keeping a few jobs submitted at once."""

    def __init__(
        self,
        fields: Mapping[str, Any],
        options: Options,
        settings: Settings,
        client: Client,
        on_obstacle: Callable[[str | None], None] = lambda cause: None,
    ) -> None:
        """`on_obstacle` is called with the reason that a job is waiting, while none of its items finishes."""
        super().__init__({**fields, **options.model_dump()}, options, settings)
        self._client, self._on_obstacle = self._resources.enter_context(client), on_obstacle

    def _send(self, body: dict[str, Any]) -> str:
        return self._client.submit(body).id

    def _follow(self, job_id: str, on_item: OnItem) -> None:
        for item in self._client.items(job_id, on_idle=lambda job: self._on_obstacle(job.waiting_for)):
            on_item(item)
        self._client.job(job_id).require_completed()

    def _submit(self, body: dict[str, Any], running: deque[str], finish_one: Callable[[], None]) -> None:
        """Submits a job. It splits one that is too large, and waits for our own jobs if the queue is full."""
        while True:
            try:
                running.append(self._send(body))
                return
            except TooLarge:
                if not (half := len(body["pairs"]) // 2):
                    raise
                break
            except Fault:  # Our own jobs may be what fills the queue.
                if not running:
                    raise
            finish_one()
        for part in (body["pairs"][:half], body["pairs"][half:]):
            self._submit({**body, "pairs": part}, running, finish_one)

    def grade(self, pairs: Iterable[Pair], on_item: OnItem) -> None:
        running = deque[str]()

        def finish_one() -> None:
            self._follow(running[0], on_item)
            running.popleft()

        try:
            for body in self._bodies(pairs):
                while len(running) >= _JOBS_AHEAD:
                    finish_one()
                self._submit(body, running, finish_one)
            while running:
                finish_one()
        finally:
            # Cancel the jobs that are left, since nobody would read their verdicts.
            with suppress(LeanrefError):
                for job_id in running:
                    self._client.cancel(job_id)

    def result(self, pair: Pair) -> dict[str, Any]:
        job_id = self._send(next(self._bodies([pair])))
        self._follow(job_id, lambda item: None)
        return self._client.result(job_id)


class BatchGrader(RemoteGrader):
    """All of its jobs form one batch, so that they are listed, and can be cancelled, together."""

    batch_id: str | None = None

    def _send(self, body: dict[str, Any]) -> str:
        # A batch's jobs yield to others by default, but someone is waiting for these.
        batch = self._client.submit_batch(
            [{**body, "priority": self._options.priority or 0}], add_to=self.batch_id
        )
        self.batch_id = batch.id
        return batch.job_ids[0]
