"""What the API and the dashboard do, apart from HTTP. Every method blocks, so call it from a thread."""

import logging
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from leanref.broker import Announcer
from leanref.jobs.kind import Request
from leanref.lean.project.named import Environments
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.batches import BatchRecord
from leanref.store.records import SHORT_ID, JobRecord
from leanref.store.space import keep_reserve
from leanref.wire import Options
from leanref_service.access import Access, Principal
from leanref_service.changes import JobNotices
from leanref_service.documents import result_json
from leanref_service.intake import Intake, Model, take_in
from leanref_service.large import LARGE_BYTES, IsLarge, LargeWork, Received
from leanref_service.problems import Refusal

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Record = TypeVar("Record")
_ID = re.compile(f"[0-9a-f]{{{SHORT_ID},24}}")


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings, patience=60)
        keep_reserve(self.store.database)
        self.environments = Environments(settings, self.store.environments.all)
        self.large = LargeWork(settings)
        self.access = Access(settings, self.store)
        self.changes = JobNotices(settings)
        self._announcer = Announcer(settings)

    def close(self) -> None:
        self.changes.close()
        self._announcer.close()
        self.store.close()

    def job(self, job_id: str) -> JobRecord:
        if len(job_id) == 24 and _ID.fullmatch(job_id) and (job := self.store.jobs.get(job_id)):
            return job
        return _only("job", job_id, self.store.jobs.starting_with)

    def batch(self, batch_id: str) -> BatchRecord:
        return _only("batch", batch_id, self.store.batches.starting_with)

    def take_in(
        self, step: Callable[[Intake], T], principal: Principal, key: str | None = None, *, plans: bool = True
    ) -> T:
        """Runs `step` on an `Intake`: in this process, or in a helper process if it meets a large input.

        With `plans`, the helper's memory is limited, as it must be to plan jobs or parse JSON. An upload can
        do without, since it needs no more memory than its own size.
        """
        arguments = self.settings, principal, key, step
        try:
            return take_in(self.store, *arguments, small_only=True)
        except IsLarge:
            memory_mb = self.settings.plan_memory_mb if plans else None
        in_helper: Callable[..., T] = take_in
        return self.large.call(principal.id, memory_mb, in_helper, *arguments)

    def parse(self, body: Received, model: type[Model], principal: Principal) -> Model:
        parsed: Model = self.take_in(partial(Intake.parse, body=body, model=model), principal)
        return parsed

    def submit(
        self, request: Request, options: Options, principal: Principal, key: str | None = None
    ) -> JobRecord:
        return self._accept(partial(Intake.submit, request=request, options=options), principal, key)[0]

    def submit_body(self, body: Received, principal: Principal, key: str | None) -> JobRecord:
        return self._accept(partial(Intake.body, body=body), principal, key)[0]

    def submit_batch(
        self, body: Received, principal: Principal, key: str | None, batch_id: str | None
    ) -> list[JobRecord]:
        """Queues all of the body's `jobs` or none, as a new batch or as more of one."""
        if batch_id is not None:
            batch = self.batch(batch_id)
            principal.require_control(batch.owner)
            batch_id = batch.id
        return self._accept(partial(Intake.batch, body=body, batch_id=batch_id), principal, key)

    def retry(self, job: JobRecord, principal: Principal, key: str | None = None) -> JobRecord:
        """A new job with an ended job's request. The old one stays as it ended."""
        principal.require_control(job.owner)
        if not job.finished:
            raise Refusal(409, f"job {job.id} is still {job.state}")
        return self._accept(partial(Intake.retry, job=job), principal, key)[0]

    def is_large_result(self, job: JobRecord, size: int) -> bool:
        # A job's stored bytes include its result's, but release 0.1.0 did not count them.
        if 0 < job.stored_bytes <= size:
            return False
        return sum(self.store.objects.sizes((job.files or {}).values()).values()) > size

    def on_result(
        self,
        job: JobRecord,
        waiter: str,
        read: Callable[Concatenate[Store, JobRecord, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Calls `read` on a job, in a helper process if its result is large. `waiter` is whose turn that
        uses.
        """
        if self.is_large_result(job, LARGE_BYTES):
            return self.large.call(waiter, None, read, job, *args, **kwargs)
        return read(self.store, job, *args, **kwargs)

    def result_json(self, job: JobRecord, principal: Principal) -> bytes:
        return self.on_result(job, principal.id, result_json, principal)

    def cancel(self, job: JobRecord, principal: Principal) -> JobRecord:
        principal.require_control(job.owner)
        job = self.store.jobs.cancel(job)
        log.info("cancel requested", extra={"job": job.id, "state": job.state, "token": principal.id})
        self._changed(job.id, job.batch_id)
        return job

    def cancel_batch(self, batch: BatchRecord, principal: Principal) -> None:
        principal.require_control(batch.owner)
        self.store.jobs.cancel_all(batch_id=batch.id)
        log.info("cancel requested", extra={"batch": batch.id, "token": principal.id})
        self._changed(batch.id, None)

    def _changed(self, job_id: str, batch_id: str | None) -> None:
        self.changes.notify(job_id, batch_id or job_id)
        self._announcer.changed(job_id, batch_id)  # Redis tells the other copies of the API.

    def _accept(
        self, step: Callable[[Intake], list[JobRecord]], principal: Principal, key: str | None
    ) -> list[JobRecord]:
        jobs = self.take_in(step, principal, key)
        self.announce(jobs)
        return jobs

    def announce(self, jobs: Sequence[JobRecord]) -> None:
        """Tells workers and waiting clients of jobs that were queued."""
        # One message for a lane is enough: a worker goes on claiming until nothing is left.
        for lane, job_id in {job.lane: job.id for job in jobs}.items():
            self._announcer.queued(job_id, lane)
        self.changes.notify(*{job.batch_id or job.id for job in jobs})
        for job in jobs:
            fields = {"job": job.id, "kind": job.kind, "items": job.total, "batch": job.batch_id}
            log.info("job accepted", extra={**fields, "token": job.owner})


def _only(what: str, prefix: str, find: Callable[[str], list[Record]]) -> Record:
    found = find(prefix) if _ID.fullmatch(prefix) else []
    if len(found) > 1:
        raise Refusal(409, f"more than one {what} has an id that begins so; give more of it")
    if not found:
        raise Refusal(404, f"there is no {what} with that id")
    return found[0]
