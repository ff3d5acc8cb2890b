"""A typed client for the leanref service.

    with Client("http://127.0.0.1:8000", token) as client:
        job = client.submit({"kind": "check-lean", "files": [{"id": "a", "source": "def a := 1"}]})
        client.wait(job.id)
        print(client.result(job.id)["summary"])

Bad input raises `InputError`, and anything else that goes wrong raises `Fault`. Every request is safe to
repeat, and is repeated while the service is restarting or its queue is full.
"""

import io
import logging
import secrets
import tarfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from json import dumps
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from leanref import __version__
from leanref.errors import Conflict, Fault, InputError, Problem, TooLarge
from leanref.files.hashing import sha256
from leanref.wire import (
    AcceptedBatch,
    Batch,
    Counts,
    Environment,
    EnvironmentList,
    Hashes,
    Job,
    JobPage,
    ProblemDocument,
    Progress,
    Pruned,
    Readiness,
    Stored,
)

__all__ = [
    "AcceptedBatch",
    "Batch",
    "Client",
    "Counts",
    "Environment",
    "Forbidden",
    "Job",
    "NotFound",
    "Progress",
    "Pruned",
    "Readiness",
]

_Model = TypeVar("_Model", bound=BaseModel)
_Watched = TypeVar("_Watched", Job, Batch)
_WAIT_SECONDS = 30
_BULK_BYTES = 512 * 1024
# The service takes a list of this length however low its limit on items is set.
_HASHES_ASKED = 10_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Forbidden(InputError):
    """The token is missing, unknown, or lacks a scope."""


class NotFound(InputError):
    """The service has no such job, batch or object."""


_ERRORS = {401: Forbidden, 403: Forbidden, 404: NotFound, 409: Conflict, 413: TooLarge}


class Client:
    def __init__(self, url: str, token: str | None = None, *, patience: float = 120) -> None:
        """`patience` is for how many seconds a request is repeated, once the service has answered any."""
        try:
            base = httpx.URL(url.strip())
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host:
            raise InputError("the server's address should be a URL such as http://127.0.0.1:8000")
        headers = {"User-Agent": f"leanref/{__version__}"}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise InputError("the token holds characters that no token has; copy it again")
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(
            base_url=base,
            headers=headers,
            timeout=httpx.Timeout(300, connect=10),
            # Loading certificates takes longer than a small job, and plain HTTP has no use for them.
            verify=base.scheme == "https",
            trust_env=base.host not in _LOOPBACK,
        )
        self._name = str(base.copy_with(userinfo=b""))
        self._patience = patience
        self._answered = False

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, method: str, path: str, *, json: Any = None, **options: Any) -> httpx.Response:
        if json is not None:
            options["content"] = dumps(json).encode()
            options["headers"] = {**options.get("headers", {}), "Content-Type": "application/json"}
        started, pause, warned = time.monotonic(), 0.1, False
        while True:
            try:
                response = self._http.request(method, path, **options)
            except httpx.HTTPError as error:
                failure: Exception = Fault(f"cannot reach the service at {self._name}: {error}")
            else:
                self._answered = True
                if response.is_success or response.status_code == 304:
                    return response
                failure = self._error(response)
                if response.status_code not in (429, 502, 503, 504):
                    raise failure
                if (asked := response.headers.get("Retry-After", "")).isdigit():
                    pause = min(int(asked), 60)
            # A wrong address should fail soon, but a restart should not fail a long wait.
            patience = self._patience if self._answered else min(self._patience, 2)
            if time.monotonic() + pause - started > patience:
                raise failure
            if not warned and time.monotonic() + pause - started > 4:
                warned = True
                logging.getLogger(__name__).warning("%s (still trying)", failure)
            time.sleep(pause)
            pause = min(pause * 2, 3)

    def _error(self, response: httpx.Response) -> Exception:
        status = response.status_code
        try:
            document = ProblemDocument.model_validate_json(response.content)
        except ValidationError:
            return Fault(f"{self._name} answered {status} {response.reason_phrase}; is it a leanref service?")
        if status >= 500 or status == 429:
            return Fault(document.detail)
        problems = [Problem(**problem.model_dump()) for problem in document.problems]
        return _ERRORS.get(status, InputError)(problems or document.detail)

    def _read(self, model: type[_Model], response: httpx.Response) -> _Model:
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise Fault(f"{self._name} did not answer as a leanref service does") from None

    def readiness(self) -> Readiness:
        """Whether the service can work now, and if not, why."""
        try:
            return self._read(Readiness, self._http.get("/readyz"))
        except httpx.HTTPError as error:
            raise Fault(f"cannot reach the service at {self._name}: {error}") from None

    def environments(self) -> list[Environment]:
        """The environments that a Lean job may name."""
        return self._read(EnvironmentList, self._send("GET", "/v1/environments")).environments

    def upload(self, data: bytes) -> str:
        """Stores a file, and returns the hash by which a job names it."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/objects", content=data, headers=headers)).sha256

    def upload_missing(self, objects: Mapping[str, bytes]) -> list[str]:
        """Uploads those of the objects, given by hash, that the service lacks. Returns their hashes."""
        hashes, missing = list(objects), list[str]()
        for start in range(0, len(hashes), _HASHES_ASKED):
            asked = {"hashes": hashes[start : start + _HASHES_ASKED]}
            lacking = self._read(Hashes, self._send("POST", "/v1/objects/missing", json=asked)).hashes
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
            self._send("GET", f"/v1/catalogs/{_part(digest)}")
        except NotFound:
            return False
        return True

    def upload_catalog(self, data: bytes) -> str:
        """Stores a catalog from a tar or zip archive of its project, or from a manifest of uploaded files."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/catalogs", content=data, headers=headers)).sha256

    def download(self, digest: str) -> bytes:
        """A stored object, checked against its hash."""
        return _verified(self._send("GET", f"/v1/objects/{_part(digest)}").content, digest)

    def submit(self, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        return self._read(Job, self._send("POST", "/v1/jobs", json=body, headers=_once(idempotency_key)))

    def job(self, job_id: str) -> Job:
        return self._read(Job, self._send("GET", f"/v1/jobs/{_part(job_id)}"))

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
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        query: dict[str, Any] = {} if on_change else {"until": "finished"}
        # A tag that never matches, so that the first reply comes at once.
        tag = '"none"'
        while True:
            query["wait"] = round(max(0, min(_WAIT_SECONDS, deadline - time.monotonic())), 3)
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
        return self._watch(Job, f"/v1/jobs/{_part(job_id)}", timeout, on_change)

    def result(self, job_id: str) -> dict[str, Any]:
        """As much of a completed job's result as the token may see."""
        result: dict[str, Any] = self._send("GET", f"/v1/jobs/{_part(job_id)}/result").json()
        return result

    def files(self, job: Job) -> dict[str, bytes]:
        """The files of a completed job's result, each checked against its hash."""
        return {
            name: _verified(self._send("GET", f"/v1/jobs/{job.id}/files/{quote(name)}").content, digest)
            for name, digest in (job.files or {}).items()
        }

    def cancel(self, job_id: str) -> Job:
        return self._read(Job, self._send("POST", f"/v1/jobs/{_part(job_id)}/cancel"))

    def retry(self, job_id: str) -> Job:
        """Submits an ended job's request again, as a new job."""
        return self._read(Job, self._send("POST", f"/v1/jobs/{_part(job_id)}/retry", headers=_once(None)))

    def submit_batch(
        self,
        jobs: Sequence[Mapping[str, Any]],
        *,
        add_to: str | None = None,
        idempotency_key: str | None = None,
    ) -> AcceptedBatch:
        """Submits all of the jobs or none, as a new batch or as more of the batch `add_to`."""
        path = "/v1/batches" if add_to is None else f"/v1/batches/{_part(add_to)}/jobs"
        response = self._send("POST", path, json={"jobs": jobs}, headers=_once(idempotency_key))
        return self._read(AcceptedBatch, response)

    def batch(self, batch_id: str) -> Batch:
        return self._read(Batch, self._send("GET", f"/v1/batches/{_part(batch_id)}"))

    def wait_for_batch(
        self, batch_id: str, *, timeout: float | None = None, on_change: Callable[[Batch], None] | None = None
    ) -> Batch:
        return self._watch(Batch, f"/v1/batches/{_part(batch_id)}", timeout, on_change)

    def cancel_batch(self, batch_id: str) -> Batch:
        return self._read(Batch, self._send("POST", f"/v1/batches/{_part(batch_id)}/cancel"))

    def prune(self, older_than_days: float, *, dry_run: bool = False) -> Pruned:
        body = {"older_than_days": older_than_days, "dry_run": dry_run}
        return self._read(Pruned, self._send("POST", "/v1/prune", json=body))


def _part(name: str) -> str:
    if not (name.isascii() and name.isalnum()):
        raise InputError(f"{name!r} is not an id or a hash")
    return name


def _once(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": key or secrets.token_hex(16)}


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
