"""`Client`, the client whose calls block until the service has answered."""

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
# How many hashes one request asks about. The service takes this many, however low its limit on items is.
_HASHES_ASKED = 10_000


class Client:
    """A connection to a leanref service. Use it in a `with` block, or call `close` when you have finished.

    Bad input raises `leanref.InputError`, of which `Forbidden`, `NotFound` and `Conflict` are kinds. Any
    other failure raises `leanref.Fault`.
    """

    def __init__(self, url: str, token: str | None = None, *, patience: float = 120) -> None:
        """`url` is the service's address, and `token` an access token, if the service needs one.

        While the service is restarting or its queue is full, a request is repeated for up to `patience`
        seconds. If the service has never answered this client, the request fails after about two seconds.
        """
        self._endpoint = Endpoint(url, token, patience)
        self._http = httpx.Client(**self._endpoint.http_options)
        self._read = self._endpoint.read

    def close(self) -> None:
        """Closes the connections to the service. Jobs that were submitted go on running."""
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
        """Returns whether the service can work now, and if not, why. This request is never repeated."""
        try:
            return self._read(Readiness, self._http.get("/readyz"))
        except httpx.HTTPError as error:
            raise self._endpoint.unreachable(error) from None

    def environments(self) -> list[Environment]:
        """Returns the Lean environments that a job may name in its `environment` field."""
        return self._read(EnvironmentList, self._send("GET", "/v1/environments")).environments

    def signing_keys(self) -> list[SigningKey]:
        """Returns the public keys that sign the service's results, or once did, newest first."""
        return self._read(KeyList, self._send("GET", "/v1/keys")).keys

    def upload(self, data: bytes) -> str:
        """Stores a file, and returns the hash by which a job names it."""
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/objects", content=data, headers=headers)).sha256

    def upload_missing(self, objects: Mapping[str, bytes]) -> list[str]:
        """Uploads the files that the service lacks, and returns the hashes of those that it uploaded.

        `objects` maps each file's SHA-256 hash to its content. Small files are sent several at a time.
        """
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
        """Returns whether the service has stored the catalog that has this hash."""
        try:
            self._send("GET", f"/v1/catalogs/{path_part(digest)}")
        except NotFound:
            return False
        return True

    def upload_catalog(self, data: bytes) -> str:
        """Stores a catalog, and returns the hash by which a job names it. It needs the scope `upload`.

        `data` is a tar or zip archive of the Lake project that holds the catalog. It may instead be a JSON
        manifest of files that are already uploaded: `{"folder": "", "files": {PATH: SHA256}}`.
        """
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(Stored, self._send("POST", "/v1/catalogs", content=data, headers=headers)).sha256

    def download(self, digest: str) -> bytes:
        """Returns the stored file with this hash, after checking it. It needs the scope `upload` or
        `grade`.
        """
        return _verified(self._send("GET", f"/v1/objects/{path_part(digest)}").content, digest)

    def submit(self, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        """Submits a job and returns it, without waiting for it to run.

        `body` has the job's `kind` and that kind's fields, and may add `priority`, `labels` and `no_cache`. A
        body that is not valid raises `InputError`.

        The same `idempotency_key` and body give the same job, and the same key with another body raises
        `Conflict`. By default each call makes a new key, so that its own retries never submit twice.
        """
        return self._read(Job, self._send("POST", "/v1/jobs", **posting(body, once(idempotency_key))))

    def job(self, job_id: str) -> Job:
        """Returns a job's state and progress as they are now. The first 8 characters of its id are enough."""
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
        """Yields every job that matches, newest first unless `oldest_first` is set.

        A job matches if it is in any of `states`, is of this `kind` and batch, and has all of `labels`. A
        filter that is left out matches every job. Jobs are fetched `page_size` at a time, 500 at most.
        """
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
        """Returns how many jobs are in each state. The filters are the same as those of `jobs`."""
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
        # An ETag that never matches, so that the first reply comes at once.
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
        """Waits for a job to end, and returns it. A job whose proofs fail still ends as `completed`.

        After `timeout` seconds the job is returned as it is, so look at its `finished`. `on_change` is called
        with the job at the start, and whenever its state or progress changes.
        """
        return self._watch(Job, job_path(job_id), timeout, on_change)

    def items(self, job_id: str, *, on_idle: Callable[[Job], None] | None = None) -> Iterator[dict[str, Any]]:
        """Yields a Lean job's items as they finish, and stops when the job ends.

        Each item is a dictionary with `id`, `verdict`, `reason` and `diagnostics`, among other keys. A job
        that is cancelled or errored gives only the items that it finished. `on_idle` is called with the job
        after every few seconds in which no item finished.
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
        """Returns the result of a completed job, or raises `Conflict` if the job has none.

        A Lean job's result lists each verdict in `items`. Whatever the token may not see is left out, and the
        result then has `"redacted": true`.
        """
        result: dict[str, Any] = self._send("GET", f"{job_path(job_id)}/result").json()
        return result

    def files(self, job: Job) -> dict[str, bytes]:
        """Downloads the files of a completed job's result, by name, and checks each against its hash."""
        return {
            name: _verified(self._send("GET", f"/v1/jobs/{job.id}/files/{quote(name)}").content, digest)
            for name, digest in (job.files or {}).items()
        }

    def cancel(self, job_id: str) -> Job:
        """Stops a job and returns it. A job that has already ended stays as it is.

        Only the token that submitted the job, or an `admin` token, may cancel it.
        """
        return self._read(Job, self._send("POST", f"{job_path(job_id)}/cancel"))

    def retry(self, job_id: str) -> Job:
        """Submits an ended job's request again, and returns the new job, which has the label `retry_of`."""
        return self._read(Job, self._send("POST", f"{job_path(job_id)}/retry", headers=once()))

    def submit_batch(
        self,
        jobs: Sequence[Mapping[str, Any]],
        *,
        add_to: str | None = None,
        idempotency_key: str | None = None,
    ) -> AcceptedBatch:
        """Submits several jobs at once: either all are accepted, or none is.

        Each of `jobs` is a body as `submit` takes it. They form a new batch, or join the batch whose id is
        `add_to`. The batch that is returned lists their ids, in order, in `job_ids`. `idempotency_key` works
        as in `submit`.
        """
        path = "/v1/batches" if add_to is None else f"/v1/batches/{path_part(add_to)}/jobs"
        response = self._send("POST", path, **posting({"jobs": jobs}, once(idempotency_key)))
        return self._read(AcceptedBatch, response)

    def batch(self, batch_id: str) -> Batch:
        """Returns a batch's state and progress as they are now, with how many jobs are in each state."""
        return self._read(Batch, self._send("GET", f"/v1/batches/{path_part(batch_id)}"))

    def wait_for_batch(
        self, batch_id: str, *, timeout: float | None = None, on_change: Callable[[Batch], None] | None = None
    ) -> Batch:
        """Waits until every job of a batch has ended. `timeout` and `on_change` work as in `wait`."""
        return self._watch(Batch, f"/v1/batches/{path_part(batch_id)}", timeout, on_change)

    def cancel_batch(self, batch_id: str) -> Batch:
        """Cancels a batch's unfinished jobs, and returns the batch."""
        return self._read(Batch, self._send("POST", f"/v1/batches/{path_part(batch_id)}/cancel"))

    def prune(self, older_than_days: float, *, dry_run: bool = False) -> Pruned:
        """Removes jobs that ended over `older_than_days` ago, and the stored data that no job still needs.

        Frozen runs and scores are kept. It returns how much was removed, or with `dry_run` how much would be.
        It needs the scope `admin`.
        """
        body = {"older_than_days": older_than_days, "dry_run": dry_run}
        return self._read(Pruned, self._send("POST", "/v1/prune", **posting(body)))

    def _send_until_done(
        self, model: type[Model], method: str, path: str, query: dict[str, Any], **options: Any
    ) -> Model:
        """Repeats a request for as long as the service answers 202, which means that it is still working."""
        while True:
            response = self._send(method, path, params={**query, "wait": WAIT_SECONDS}, **options)
            if response.status_code != 202:
                return self._endpoint.read(model, response)

    def open_episodes(self, body: Mapping[str, Any]) -> str:
        """Opens a run of episodes for an agent, and returns the run's id once the run is ready.

        `body` has the fields of an `open-episodes` job. The tasks, the budget and the policy cannot change
        afterwards.
        """
        job = self.submit({"kind": "open-episodes", **body})
        self.wait(job.id).require_completed()
        return job.id

    def tasks(self, run_id: str, *, episode: int = 1) -> EpisodeList:
        """Returns a run's budget and, for each task, the checks left and whether it has been submitted.

        `episode` says which attempt at each task is meant, counting from 1.
        """
        return self._send_until_done(EpisodeList, "GET", run_path(run_id), {"episode": episode})

    def task(self, run_id: str, task: str, *, episode: int = 1) -> EpisodeTask:
        """Returns a task's Lean statement, with the latest text that this episode sent and its feedback."""
        query = {"task": task, "episode": episode}
        return self._send_until_done(EpisodeTask, "GET", f"{run_path(run_id)}/task", query)

    def step(self, run_id: str, task: str, action: Action, source: str, *, episode: int = 1) -> Feedback:
        """Sends an agent's text for one task, waits for Lean, and returns the feedback.

        `action` is `check` to try a proof, `scratch` to compile any Lean text, or `submit` to give the final
        answer. The first two each cost one check. A proof may be the whole file, the theorem, or the proof
        alone.

        Raises `Conflict` if the budget is used up, the task has been submitted, or the run is closed.
        """
        options = step_options(task, action, source, episode)
        return self._send_until_done(Feedback, "POST", f"{run_path(run_id)}/steps", {}, **options)

    def close_episodes(self, run_id: str) -> Job:
        """Ends a run of episodes, and returns the completed job that holds its result.

        An episode with no submission counts as unsolved.
        """
        return self._send_until_done(Job, "POST", f"{run_path(run_id)}/close", {})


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
