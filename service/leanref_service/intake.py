"""Takes in a request's body: checks what its token may do, stores its files, and plans and queues
its jobs.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import SHA256_PATTERN, json_line, sha256
from leanref.files.reading import Document, read_json
from leanref.jobs.bodies import body_of, kind_of, read_body
from leanref.jobs.kind import Request
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.jobs.stored import load_request, plan_job
from leanref.jobs.unreadable import with_surrogates_marked
from leanref.lean.project.named import Environments
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.jobs import Idempotency
from leanref.store.objects import NoSuchObject, ObjectStore, Staged
from leanref.store.records import JobRecord, NewJob, new_id
from leanref.store.tokens import Scope
from leanref.wire import BATCH_PRIORITY, TREE_FIELDS, Options
from leanref_service.access import Principal
from leanref_service.archives import read_archive
from leanref_service.large import LARGE_BYTES, IsLarge, Received, is_large

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

_HASH = re.compile(SHA256_PATTERN)
_LARGE_ITEMS = 20_000


class BatchRequest(Options):
    """The body of a batch. Its `priority`, `labels` and `no_cache` are defaults for its jobs."""

    model_config = ConfigDict(extra="forbid")

    jobs: list[Any] = Field(min_length=1)


class _SmallObjects:
    """Reads stored objects, and raises `IsLarge` once they add up to a large input."""

    def __init__(self, stored: ObjectStore) -> None:
        self._stored = stored
        self._seen: set[str] = set()
        self._room = LARGE_BYTES
        self.put = stored.put

    def get(self, digest: str) -> bytes:
        if digest in self._seen:
            return self._stored.get(digest)
        if (data := self._stored.get_if_within(digest, self._room)) is None or is_large(data):
            raise IsLarge
        self._seen.add(digest)
        self._room -= len(data)
        return data


class Intake:
    """The handling of one request. With `small_only`, it raises `IsLarge` rather than read a large input."""

    def __init__(
        self, store: Store, settings: Settings, principal: Principal, key: str | None, *, small_only: bool
    ) -> None:
        self.store, self.settings, self.principal, self._key = store, settings, principal, key
        self._small_only = small_only
        self._objects = _SmallObjects(store.objects) if small_only else store.objects
        self._environments = Environments(settings, store.environments.all)
        self._items = 0

    def content(self, body: Received) -> bytes:
        """The bytes of a body that is not JSON."""
        if self._small_only and body.size > LARGE_BYTES:
            raise IsLarge
        return body.read()

    def json_content(self, body: Received) -> bytes:
        data = self.content(body)
        if self._small_only and is_large(data):
            raise IsLarge
        return data

    def parse(self, body: Received, model: type[Model]) -> Model:
        return read_json(self.json_content(body), "request").parse(model)

    def unpack(self, archive: bytes, limit_mb: int) -> dict[str, bytes]:
        # Only unpacking shows whether an archive is large.
        room_mb = min(limit_mb, LARGE_BYTES // MIB) if self._small_only else limit_mb
        try:
            return read_archive(archive, room_mb, self.settings.max_catalog_files)
        except TooLarge:
            if room_mb < limit_mb:
                raise IsLarge from None
            raise

    def upload(self, contents: Sequence[bytes]) -> list[str]:
        self.principal.require(Scope.SUBMIT)
        return self.store.objects.upload(contents, self.principal.id)

    def upload_body(self, body: Received) -> str:
        return self.upload([self.content(body)])[0]

    def upload_archive(self, body: Received) -> list[str]:
        """Stores each file of an archive. Unpacked, the archive may be no larger than any other request."""
        return self.upload(list(self.unpack(self.content(body), self.settings.max_request_mb).values()))

    def _read(self, body: Received) -> Document:
        data = self.json_content(body)
        # Half a character in one model's response fails that item, and not the whole request.
        return read_json(with_surrogates_marked(data) if b'"grade-lean"' in data else data, "request")

    def body(self, body: Received) -> list[JobRecord]:
        return self.submit(*read_body(self._read(body)))

    def submit_together(self, requests: Sequence[Request], options: Options) -> list[JobRecord]:
        """Queues all of them or none, without making a batch of them."""
        for request in requests:
            self.principal.require(kind_of(request).scope(request))
        planned = [self._plan(request, options) for request in requests]
        return self._queue(planned, None, None) if planned else []

    def submit(self, request: Request, options: Options) -> list[JobRecord]:
        self.principal.require(kind_of(request).scope(request))
        once = self._idempotency(lambda: [body_of(request), options.model_dump()])
        earlier = once and self.store.jobs.replay(once)
        return earlier or self._queue([self._plan(request, options)], once, None)

    def retry(self, job: JobRecord) -> list[JobRecord]:
        options = Options.model_construct(
            priority=job.priority, labels={**job.labels, "retry_of": job.id}, no_cache=job.no_cache
        )
        return self.submit(load_request(job, self._objects), options)

    def batch(self, body: Received, batch_id: str | None) -> list[JobRecord]:
        document = self._read(body)
        defaults = document.parse(BatchRequest)
        if (count := len(document.value["jobs"])) > (limit := self.settings.max_queued_jobs):
            raise TooLarge(f"{count:,} jobs are more than the queue's limit of {limit:,}; send them in parts")
        once = self._idempotency(lambda: [batch_id, document.value])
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
            self.principal.require(kind_of(request).scope(request))
            options = Options.model_construct(
                priority=next(p for p in (own.priority, defaults.priority, BATCH_PRIORITY) if p is not None),
                labels=defaults.labels | own.labels,
                no_cache=defaults.no_cache or own.no_cache,
            )
            try:
                planned.append(self._plan(request, options))
            except InputError as error:
                if count == 1 and isinstance(error, TooLarge):  # So that its sender knows to split it.
                    raise
                problems += (
                    document.problem(f"jobs[{index}]: {one}", ("jobs", index)) for one in error.problems
                )
        if problems:
            raise InputError(problems)
        return self._queue(planned, once, batch_id or new_id())

    def _idempotency(self, content: Callable[[], Any]) -> Idempotency | None:
        if self._key is None:
            return None
        return Idempotency(self.principal.id, self._key, sha256(json_line(content())))

    def _plan(self, request: Request, options: Options) -> NewJob:
        # A dataset always counts as large, since small files can make a large one: Parquet is compressed, and
        # each sample repeats its statement.
        if self._small_only and (self._items > _LARGE_ITEMS or isinstance(request, NamedRun)):
            raise IsLarge
        # List fields are left out of the check: they hold Lean texts, and never hashes.
        body = request.model_dump(exclude={name for name, value in request if isinstance(value, list)})
        self._check_references(body)
        job = plan_job(request, options, Staged(self._objects), self.principal.id, self._environments)
        self._items += len(job.items)
        ceilings = self.principal.ceilings
        return replace(
            job,
            inputs=job.inputs | set(_trees(body)),
            priority=job.priority if ceilings.priority is None else min(job.priority, ceilings.priority),
            max_seconds=ceilings.seconds,
        )

    def _check_references(self, body: dict[str, Any]) -> None:
        """Refuses hashes that this token may not name. Knowing a hash grants nothing; uploading the file
        does.
        """
        if Scope.UPLOAD not in self.principal.scopes:
            for digest in _trees(body):
                if not self.store.objects.is_catalog(digest):
                    raise InputError(
                        f"no catalog has the hash {digest}; it is uploaded with the scope `upload`"
                    )
        # Such a token may name only its own uploads, or an error message could quote any stored file to it.
        if not self.principal.sees_gold:
            named = [
                value
                for name, field in body.items()
                if name not in TREE_FIELDS and not name.endswith("_sha256")
                for value in (field.values() if isinstance(field, dict) else [field])
                if isinstance(value, str) and _HASH.fullmatch(value)
            ]
            if named and (missing := self.store.objects.missing(named, self.principal.id)):
                raise NoSuchObject(missing[0])

    def _queue(
        self, new: Sequence[NewJob], once: Idempotency | None, batch_id: str | None
    ) -> list[JobRecord]:
        limit = self.settings.max_queued_jobs
        return self.store.jobs.add(new, idempotency=once, batch_id=batch_id, max_queued=limit)


def take_in(
    store: Store,
    settings: Settings,
    principal: Principal,
    key: str | None,
    step: Callable[[Intake], T],
    small_only: bool = False,
) -> T:
    return step(Intake(store, settings, principal, key, small_only=small_only))


def _trees(body: dict[str, Any]) -> Iterator[str]:
    return (body[name] for name in TREE_FIELDS if isinstance(body.get(name), str))
