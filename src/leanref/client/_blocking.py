"""The client whose calls block."""

import io
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx

from leanref.client._protocol import (
    WAIT_SECONDS,
    Attempts,
    Endpoint,
    Model,
    NotFound,
    deadline_in,
    job_path,
    once,
    path_part,
    posting,
    run_path,
    seconds_left,
    step_options,
)
from leanref.errors import Fault
from leanref.files.hashing import sha256
from leanref.wire import (
    AcceptedBatch,
    Action,
    Batch,
    Counts,
    Environment,
    EnvironmentList,
    EpisodeList,
    EpisodeTask,
    Feedback,
    Hashes,
    ItemPage,
    Job,
    JobPage,
    KeyList,
    Pruned,
    Readiness,
    SigningKey,
    Stored,
)

_Watched = TypeVar("_Watched", Job, Batch)
_IDLE_SECONDS = 3
_BULK_BYTES = 512 * 1024
# The service takes a list of this length however low its limit on items is set.
_HASHES_ASKED = 10_000


class Client:
    def __init__(self, url: str, token: str | None = None, *, patience: float = 120) -> None:
        """`patience` is for how many seconds a request is repeated, once the service has answered any."""
        self._endpoint = Endpoint(url, token, patience)
        self._http = httpx.Client(**self._endpoint.http_options)
        self._read = self._endpoint.read

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        attempts = Attempts(self._endpoint)
        while True:
            try:
                response = self._http.request(method, path, **options)
            except httpx.HTTPError as error:
                time.sleep(attempts.pause_after(error))
                continue
            if attempts.accepts(response):
                return response
            time.sleep(attempts.pause_after(response))

    def readiness(self) -> Readiness:
        """Whether the service can work now, and if not, why."""
        try:
            return self._read(Readiness, self._http.get("/readyz"))
        except httpx.HTTPError as error:
            raise self._endpoint.unreachable(error) from None

    def environments(self) -> list[Environment]:
        """The environments that a Lean job may name."""
        return self._read(EnvironmentList, self._send("GET", "/v1/environments")).environments

    def signing_keys(self) -> list[SigningKey]:
        """The public keys that sign the service's results, or once did, newest first."""
        return self._read(KeyList, self._send("GET", "/v1/keys")).keys

    def upload(self, data: bytes) -> str:
        """Stores a file, and returns the hash by which a job names it."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/objects", content=data, headers=headers)).sha256

    def upload_missing(self, objects: Mapping[str, bytes]) -> list[str]:
        """Uploads those of the objects, given by hash, that the service lacks. Returns their hashes."""
        hashes, missing = list(objects), list[str]()
        for start in range(0, len(hashes), _HASHES_ASKED):
            asked = {"hashes": hashes[start : start + _HASHES_ASKED]}
            lacking = self._read(Hashes, self._send("POST", "/v1/objects/missing", **posting(asked))).hashes
            missing += (digest for digest in lacking if digest in objects)
        small: list[bytes] = []
        size = 0
        for digest in missing:
            if len(data := objects[digest]) >= _BULK_BYTES // 2:
                self.upload(data)
                continue
            small.append(data)
            size += len(data) + 1024
            if size >= _BULK_BYTES:
                self._upload_together(small)
                small, size = [], 0
        if small:
            self._upload_together(small)
        return missing

    def _upload_together(self, contents: Iterable[bytes]) -> None:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
            for index, data in enumerate(contents):
                member = tarfile.TarInfo(str(index))
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        headers = {"Content-Type": "application/x-tar"}
        self._send("POST", "/v1/objects/bulk", content=buffer.getvalue(), headers=headers)

    def has_catalog(self, digest: str) -> bool:
        try:
            self._send("GET", f"/v1/catalogs/{path_part(digest)}")
        except NotFound:
            return False
        return True

    def upload_catalog(self, data: bytes) -> str:
        """Stores a catalog from a tar or zip archive of its project, or from a manifest of uploaded files."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/catalogs", content=data, headers=headers)).sha256

    def download(self, digest: str) -> bytes:
        """A stored object, checked against its hash."""
        return _verified(self._send("GET", f"/v1/objects/{path_part(digest)}").content, digest)

    def submit(self, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        return self._read(Job, self._send("POST", "/v1/jobs", **posting(body, once(idempotency_key))))

    def job(self, job_id: str) -> Job:
        return self._read(Job, self._send("GET", job_path(job_id)))

    def jobs(
        self,
        *,
        states: Sequence[str] = (),
        kind: str | None = None,
        batch_id: str | None = None,
        labels: Mapping[str, str] | None = None,
        oldest_first: bool = False,
        page_size: int = 200,
    ) -> Iterator[Job]:
        """Every job that matches, newest first, fetched a page at a time."""
        query = _filters(states, kind, batch_id, labels)
        query |= {"limit": page_size, "order": "oldest" if oldest_first else "newest"}
        while True:
            page = self._read(JobPage, self._send("GET", "/v1/jobs", params=query))
            yield from page.jobs
            if page.next_cursor is None:
                return
            query["cursor"] = page.next_cursor

    def counts(
        self, *, kind: str | None = None, batch_id: str | None = None, labels: Mapping[str, str] | None = None
    ) -> Counts:
        return self._read(
            Counts, self._send("GET", "/v1/counts", params=_filters((), kind, batch_id, labels))
        )

    def _watch(
        self,
        model: type[_Watched],
        path: str,
        timeout: float | None,
        on_change: Callable[[_Watched], None] | None,
    ) -> _Watched:
        deadline = deadline_in(timeout)
        query: dict[str, Any] = {} if on_change else {"until": "finished"}
        # A tag that never matches, so that the first reply comes at once.
        tag = '"none"'
        while True:
            query["wait"] = seconds_left(deadline)
            response = self._send("GET", path, params=query, headers={"If-None-Match": tag})
            if response.status_code != 304:
                found, tag = self._read(model, response), response.headers.get("ETag", tag)
                if on_change:
                    on_change(found)
            if found.finished or time.monotonic() >= deadline:
                return found

    def wait(
        self, job_id: str, *, timeout: float | None = None, on_change: Callable[[Job], None] | None = None
    ) -> Job:
        """The job once it has ended, or as it is after `timeout` seconds."""
        return self._watch(Job, job_path(job_id), timeout, on_change)

    def items(self, job_id: str, *, on_idle: Callable[[Job], None] | None = None) -> Iterator[dict[str, Any]]:
        """A Lean job's items as they finish, until it ends. One that is cancelled or errored gives only some.

        `on_idle` gets the job after every few seconds in which nothing finished.
        """
        query: dict[str, Any] = {"wait": _IDLE_SECONDS if on_idle else WAIT_SECONDS}
        while True:
            page = self._read(ItemPage, self._send("GET", f"{job_path(job_id)}/items", params=query))
            yield from page.items
            if page.done:
                return
            if on_idle and not page.items:
                on_idle(self.job(job_id))
            query["cursor"] = page.cursor

    def result(self, job_id: str) -> dict[str, Any]:
        """As much of a completed job's result as the token may see."""
        result: dict[str, Any] = self._send("GET", f"{job_path(job_id)}/result").json()
        return result

    def files(self, job: Job) -> dict[str, bytes]:
        """The files of a completed job's result, each checked against its hash."""
        return {
            name: _verified(self._send("GET", f"/v1/jobs/{job.id}/files/{quote(name)}").content, digest)
            for name, digest in (job.files or {}).items()
        }

    def cancel(self, job_id: str) -> Job:
        return self._read(Job, self._send("POST", f"{job_path(job_id)}/cancel"))

    def retry(self, job_id: str) -> Job:
        """Submits an ended job's request again, as a new job."""
        return self._read(Job, self._send("POST", f"{job_path(job_id)}/retry", headers=once()))

    def submit_batch(
        self,
        jobs: Sequence[Mapping[str, Any]],
        *,
        add_to: str | None = None,
        idempotency_key: str | None = None,
    ) -> AcceptedBatch:
        """Submits all of the jobs or none, as a new batch or as more of the batch `add_to`."""
        path = "/v1/batches" if add_to is None else f"/v1/batches/{path_part(add_to)}/jobs"
        response = self._send("POST", path, **posting({"jobs": jobs}, once(idempotency_key)))
        return self._read(AcceptedBatch, response)

    def batch(self, batch_id: str) -> Batch:
        return self._read(Batch, self._send("GET", f"/v1/batches/{path_part(batch_id)}"))

    def wait_for_batch(
        self, batch_id: str, *, timeout: float | None = None, on_change: Callable[[Batch], None] | None = None
    ) -> Batch:
        return self._watch(Batch, f"/v1/batches/{path_part(batch_id)}", timeout, on_change)

    def cancel_batch(self, batch_id: str) -> Batch:
        return self._read(Batch, self._send("POST", f"/v1/batches/{path_part(batch_id)}/cancel"))

    def prune(self, older_than_days: float, *, dry_run: bool = False) -> Pruned:
        body = {"older_than_days": older_than_days, "dry_run": dry_run}
        return self._read(Pruned, self._send("POST", "/v1/prune", **posting(body)))

    def _patiently(
        self, model: type[Model], method: str, path: str, query: dict[str, Any], **options: Any
    ) -> Model:
        while True:
            response = self._send(method, path, params={**query, "wait": WAIT_SECONDS}, **options)
            if response.status_code != 202:
                return self._endpoint.read(model, response)

    def open_episodes(self, body: Mapping[str, Any]) -> str:
        """Freezes a run, and gives its id. `body` is that of an `open-episodes` job."""
        job = self.submit({"kind": "open-episodes", **body})
        self.wait(job.id).require_completed()
        return job.id

    def tasks(self, run_id: str, *, episode: int = 1) -> EpisodeList:
        return self._patiently(EpisodeList, "GET", run_path(run_id), {"episode": episode})

    def task(self, run_id: str, task: str, *, episode: int = 1) -> EpisodeTask:
        query = {"task": task, "episode": episode}
        return self._patiently(EpisodeTask, "GET", f"{run_path(run_id)}/task", query)

    def step(self, run_id: str, task: str, action: Action, source: str, *, episode: int = 1) -> Feedback:
        """Raises `Conflict` if the budget is used up, or if the task has been submitted."""
        options = step_options(task, action, source, episode)
        return self._patiently(Feedback, "POST", f"{run_path(run_id)}/steps", {}, **options)

    def close_episodes(self, run_id: str) -> Job:
        """Ends a run, and gives the completed job that holds its result."""
        return self._patiently(Job, "POST", f"{run_path(run_id)}/close", {})


def _verified(data: bytes, digest: str) -> bytes:
    if sha256(data) != digest:
        raise Fault(f"the download of {digest} does not have that hash")
    return data


def _filters(
    states: Sequence[str], kind: str | None, batch_id: str | None, labels: Mapping[str, str] | None
) -> dict[str, Any]:
    pairs = [f"{key}={value}" for key, value in (labels or {}).items()]
    query = {"state": list(states), "kind": kind, "batch_id": batch_id, "label": pairs}
    return {name: value for name, value in query.items() if value}
