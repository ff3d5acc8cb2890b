"""`AsyncClient`, the client for asyncio. Only the blocking `Client` has uploads, batches and pruning."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self

import httpx

from leanref.client._protocol import (
    WAIT_SECONDS,
    Attempts,
    Endpoint,
    Model,
    deadline_in,
    job_path,
    once,
    posting,
    run_path,
    seconds_left,
    step_options,
)
from leanref.wire import (
    Action,
    Environment,
    EnvironmentList,
    EpisodeList,
    EpisodeTask,
    Feedback,
    ItemPage,
    Job,
)


class AsyncClient:
    """A connection to a leanref service for asyncio. Use it in an `async with` block, or await `close`.

    It raises the same errors as `Client`, and repeats requests in the same way. Any number of asyncio tasks
    may share one.
    """

    def __init__(self, url: str, token: str | None = None, *, patience: float = 120) -> None:
        """`url` is the service's address, and `token` an access token, if the service needs one.

        While the service is restarting or its queue is full, a request is repeated for up to `patience`
        seconds. If the service has never answered this client, the request fails after about two seconds.
        """
        self._endpoint = Endpoint(url, token, patience)
        # Connections are not limited: each waiting task holds one, and must not keep another task from
        # submitting or cancelling.
        self._http = httpx.AsyncClient(
            **self._endpoint.http_options, limits=httpx.Limits(max_connections=None)
        )

    async def close(self) -> None:
        """Closes the connections to the service. Jobs that were submitted go on running."""
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        attempts = Attempts(self._endpoint)
        while True:
            try:
                response = await self._http.request(method, path, **options)
            except httpx.HTTPError as error:
                await asyncio.sleep(attempts.pause_after(error))
                continue
            if attempts.accepts(response):
                return response
            await asyncio.sleep(attempts.pause_after(response))

    async def _job(self, method: str, path: str, **options: Any) -> Job:
        return self._endpoint.read(Job, await self._send(method, path, **options))

    async def environments(self) -> list[Environment]:
        """Returns the Lean environments that a job may name in its `environment` field."""
        return self._endpoint.read(EnvironmentList, await self._send("GET", "/v1/environments")).environments

    async def submit(self, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        """Submits a job and returns it, without waiting for it to run.

        `body` has the job's `kind` and that kind's fields, and may add `priority`, `labels` and `no_cache`. A
        body that is not valid raises `InputError`.

        The same `idempotency_key` and body give the same job, and the same key with another body raises
        `Conflict`. By default each call makes a new key, so that its own retries never submit twice.
        """
        return await self._job("POST", "/v1/jobs", **posting(body, once(idempotency_key)))

    async def job(self, job_id: str) -> Job:
        """Returns a job's state and progress as they are now. The first 8 characters of its id are enough."""
        return await self._job("GET", job_path(job_id))

    async def items(self, job_id: str) -> AsyncIterator[dict[str, Any]]:
        """Yields a Lean job's items as they finish, and stops when the job ends.

        Each item is a dictionary with `id`, `verdict`, `reason` and `diagnostics`, among other keys. A job
        that is cancelled or errored gives only the items that it finished.
        """
        query: dict[str, Any] = {"wait": WAIT_SECONDS}
        while True:
            response = await self._send("GET", f"{job_path(job_id)}/items", params=query)
            page = self._endpoint.read(ItemPage, response)
            for item in page.items:
                yield item
            if page.done:
                return
            query["cursor"] = page.cursor

    async def wait(self, job_id: str, *, timeout: float | None = None) -> Job:
        """Waits for a job to end, and returns it. A job whose proofs fail still ends as `completed`.

        After `timeout` seconds the job is returned as it is, so look at its `finished`.
        """
        deadline = deadline_in(timeout)
        while True:
            query = {"until": "finished", "wait": seconds_left(deadline)}
            job = await self._job("GET", job_path(job_id), params=query)
            if job.finished or time.monotonic() >= deadline:
                return job

    async def result(self, job_id: str) -> dict[str, Any]:
        """Returns the result of a completed job, or raises `Conflict` if the job has none.

        A Lean job's result lists each verdict in `items`. Whatever the token may not see is left out, and the
        result then has `"redacted": true`.
        """
        result: dict[str, Any] = (await self._send("GET", f"{job_path(job_id)}/result")).json()
        return result

    async def cancel(self, job_id: str) -> Job:
        """Stops a job and returns it. A job that has already ended stays as it is.

        Only the token that submitted the job, or an `admin` token, may cancel it.
        """
        return await self._job("POST", f"{job_path(job_id)}/cancel")

    async def _send_until_done(
        self, model: type[Model], method: str, path: str, query: dict[str, Any], **options: Any
    ) -> Model:
        """Repeats a request for as long as the service answers 202, which means that it is still working."""
        while True:
            response = await self._send(method, path, params={**query, "wait": WAIT_SECONDS}, **options)
            if response.status_code != 202:
                return self._endpoint.read(model, response)

    async def open_episodes(self, body: Mapping[str, Any]) -> str:
        """Opens a run of episodes for an agent, and returns the run's id once the run is ready.

        `body` has the fields of an `open-episodes` job. The tasks, the budget and the policy cannot change
        afterwards.
        """
        job = await self.submit({"kind": "open-episodes", **body})
        (await self.wait(job.id)).require_completed()
        return job.id

    async def tasks(self, run_id: str, *, episode: int = 1) -> EpisodeList:
        """Returns a run's budget and, for each task, the checks left and whether it has been submitted.

        `episode` says which attempt at each task is meant, counting from 1.
        """
        return await self._send_until_done(EpisodeList, "GET", run_path(run_id), {"episode": episode})

    async def task(self, run_id: str, task: str, *, episode: int = 1) -> EpisodeTask:
        """Returns a task's Lean statement, with the latest text that this episode sent and its feedback."""
        query = {"task": task, "episode": episode}
        return await self._send_until_done(EpisodeTask, "GET", f"{run_path(run_id)}/task", query)

    async def step(
        self, run_id: str, task: str, action: Action, source: str, *, episode: int = 1
    ) -> Feedback:
        """Sends an agent's text for one task, waits for Lean, and returns the feedback.

        `action` is `check` to try a proof, `scratch` to compile any Lean text, or `submit` to give the final
        answer. The first two each cost one check. A proof may be the whole file, the theorem, or the proof
        alone.

        Raises `Conflict` if the budget is used up, the task has been submitted, or the run is closed.
        """
        options = step_options(task, action, source, episode)
        return await self._send_until_done(Feedback, "POST", f"{run_path(run_id)}/steps", {}, **options)

    async def close_episodes(self, run_id: str) -> Job:
        """Ends a run of episodes, and returns the completed job that holds its result.

        An episode with no submission counts as unsolved.
        """
        return await self._send_until_done(Job, "POST", f"{run_path(run_id)}/close", {})
