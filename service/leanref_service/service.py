"""What the API and the dashboard do, apart from HTTP. Every method blocks, so call it from a thread."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from leanref.broker import Announcer
from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import SHA256_PATTERN, json_line, sha256
from leanref.files.reading import Document
from leanref.jobs.bodies import body_of, kind_of, read_body
from leanref.jobs.kind import Request
from leanref.jobs.stored import load_request, plan_job
from leanref.lean.project.named import Environments
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.jobs import BatchRecord, Idempotency
from leanref.store.objects import NoSuchObject, Staged
from leanref.store.records import SHORT_ID, JobRecord, NewJob, new_id
from leanref.store.space import keep_reserve
from leanref.store.tokens import Scope
from leanref.wire import BATCH_PRIORITY, TREE_FIELDS, Options
from leanref_service.access import Access, Principal
from leanref_service.changes import Changes
from leanref_service.problems import Refusal

log = logging.getLogger(__name__)

Record = TypeVar("Record")
_ID = re.compile(f"[0-9a-f]{{{SHORT_ID},24}}")
_HASH = re.compile(SHA256_PATTERN)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings, patience=60)
        keep_reserve(self.store.database)
        self.environments = Environments(settings, self.store.environments.all)
        self.access = Access(settings, self.store)
        self.changes = Changes(settings)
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
        return _only("batch", batch_id, self.store.jobs.batches_starting_with)

    def upload(self, contents: Sequence[bytes], principal: Principal) -> list[str]:
        principal.require(Scope.SUBMIT)
        return self.store.objects.upload(contents, principal.id)

    def submit(
        self, request: Request, options: Options, principal: Principal, key: str | None = None
    ) -> JobRecord:
        principal.require(kind_of(request).scope(request))
        once = _idempotency(principal, key, [body_of(request), options.model_dump()])
        earlier = once and self.store.jobs.replay(once)
        return (earlier or self._queue([self._plan(request, options, principal)], once, None))[0]

    def submit_batch(
        self,
        document: Document,
        defaults: Options,
        principal: Principal,
        key: str | None = None,
        batch_id: str | None = None,
    ) -> list[JobRecord]:
        """Queues all of the document's `jobs` or none, as a new batch or as more of one."""
        if batch_id is not None:
            batch = self.batch(batch_id)
            principal.require_control(batch.owner)
            batch_id = batch.id
        if (count := len(document.value["jobs"])) > (limit := self.settings.max_queued_jobs):
            raise TooLarge(f"{count:,} jobs are more than the queue's limit of {limit:,}; send them in parts")
        once = _idempotency(principal, key, [batch_id, document.value])
        if once and (earlier := self.store.jobs.replay(once)):
            return earlier
        planned: list[NewJob] = []
        problems: list[Problem] = []
        for index in range(count):
            try:
                request, own = read_body(document, ("jobs", index))
            except InputError as error:
                problems += error.problems
                continue
            principal.require(kind_of(request).scope(request))
            options = Options.model_construct(
                priority=next(p for p in (own.priority, defaults.priority, BATCH_PRIORITY) if p is not None),
                labels=defaults.labels | own.labels,
                no_cache=defaults.no_cache or own.no_cache,
            )
            try:
                planned.append(self._plan(request, options, principal))
            except InputError as error:
                problems += (
                    document.problem(f"jobs[{index}]: {one}", ("jobs", index)) for one in error.problems
                )
        if problems:
            raise InputError(problems)
        return self._queue(planned, once, batch_id or new_id())

    def retry(self, job: JobRecord, principal: Principal, key: str | None = None) -> JobRecord:
        """A new job with an ended job's request. The old one stays as it ended."""
        principal.require_control(job.owner)
        if not job.finished:
            raise Refusal(409, f"job {job.id} is still {job.state}")
        options = Options.model_construct(
            priority=job.priority, labels={**job.labels, "retry_of": job.id}, no_cache=job.no_cache
        )
        return self.submit(load_request(job, self.store.objects), options, principal, key)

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
        self._announcer.changed(job_id, batch_id)  # For other copies of the API.

    def _plan(self, request: Request, options: Options, principal: Principal) -> NewJob:
        self._check_references(body := body_of(request), principal)
        job = plan_job(request, options, Staged(self.store.objects), principal.id, self.environments)
        ceilings = principal.ceilings
        return replace(
            job,
            inputs=job.inputs | set(_trees(body)),
            priority=job.priority if ceilings.priority is None else min(job.priority, ceilings.priority),
            max_seconds=ceilings.seconds,
        )

    def _check_references(self, body: dict[str, Any], principal: Principal) -> None:
        """Trust comes from how bytes arrived, never from knowing their hash."""
        if Scope.UPLOAD not in principal.scopes:
            for digest in _trees(body):
                if not self.store.objects.is_catalog(digest):
                    raise InputError(
                        f"no catalog has the hash {digest}; it is uploaded with the scope `upload`"
                    )
        if not principal.sees_gold:  # Or an error message could quote any stored file to it.
            named = [
                value
                for name, field in body.items()
                if name not in TREE_FIELDS and not name.endswith("_sha256")
                for value in (field.values() if isinstance(field, dict) else [field])
                if isinstance(value, str) and _HASH.fullmatch(value)
            ]
            if named and (missing := self.store.objects.missing(named, principal.id)):
                raise NoSuchObject(missing[0])

    def _queue(
        self, new: Sequence[NewJob], once: Idempotency | None, batch_id: str | None
    ) -> list[JobRecord]:
        limit = self.settings.max_queued_jobs
        jobs = self.store.jobs.add(new, idempotency=once, batch_id=batch_id, max_queued=limit)
        # One message for a lane is enough: a worker goes on claiming until nothing is left.
        for lane, job_id in {job.lane: job.id for job in jobs}.items():
            self._announcer.queued(job_id, lane)
        self.changes.notify(jobs[0].batch_id or jobs[0].id)
        for job in jobs:
            fields = {"job": job.id, "kind": job.kind, "items": job.total, "batch": job.batch_id}
            log.info("job accepted", extra={**fields, "token": job.owner})
        return jobs


def _only(what: str, prefix: str, find: Callable[[str], list[Record]]) -> Record:
    found = find(prefix) if _ID.fullmatch(prefix) else []
    if len(found) > 1:
        raise Refusal(409, f"more than one {what} has an id that begins so; give more of it")
    if not found:
        raise Refusal(404, f"there is no {what} with that id")
    return found[0]


def _trees(body: dict[str, Any]) -> Iterator[str]:
    return (body[name] for name in TREE_FIELDS if isinstance(body.get(name), str))


def _idempotency(principal: Principal, key: str | None, content: Any) -> Idempotency | None:
    return None if key is None else Idempotency(principal.id, key, sha256(json_line(content)))
