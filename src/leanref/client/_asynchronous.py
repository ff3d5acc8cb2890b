"""The client for asyncio: jobs and their verdicts. Uploads and administration are the blocking one's."""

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
    """Its methods mean what those of `Client` do. Any number of tasks may share one."""

    def __init__(self, url: str, token: str | None = None, *, patience: float = 120) -> None:
        self._endpoint = Endpoint(url, token, patience)
        # Each waiting task holds a connection, and must not keep another from submitting or cancelling.
        self._http = httpx.AsyncClient(
            **self._endpoint.http_options, limits=httpx.Limits(max_connections=None)
        )

    async def close(self) -> None:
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
        return self._endpoint.read(EnvironmentList, await self._send("GET", "/v1/environments")).environments

    async def submit(self, body: Mapping[str, Any], *, idempotency_key: str | None = None) -> Job:
        return await self._job("POST", "/v1/jobs", **posting(body, once(idempotency_key)))

    async def job(self, job_id: str) -> Job:
        return await self._job("GET", job_path(job_id))

    async def items(self, job_id: str) -> AsyncIterator[dict[str, Any]]:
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
        deadline = deadline_in(timeout)
        while True:
            query = {"until": "finished", "wait": seconds_left(deadline)}
            job = await self._job("GET", job_path(job_id), params=query)
            if job.finished or time.monotonic() >= deadline:
                return job

    async def result(self, job_id: str) -> dict[str, Any]:
        result: dict[str, Any] = (await self._send("GET", f"{job_path(job_id)}/result")).json()
        return result

    async def cancel(self, job_id: str) -> Job:
        return await self._job("POST", f"{job_path(job_id)}/cancel")

    async def _patiently(
        self, model: type[Model], method: str, path: str, query: dict[str, Any], **options: Any
    ) -> Model:
        while True:
            response = await self._send(method, path, params={**query, "wait": WAIT_SECONDS}, **options)
            if response.status_code != 202:
                return self._endpoint.read(model, response)

    async def open_episodes(self, body: Mapping[str, Any]) -> str:
        job = await self.submit({"kind": "open-episodes", **body})
        (await self.wait(job.id)).require_completed()
        return job.id

    async def tasks(self, run_id: str, *, episode: int = 1) -> EpisodeList:
        return await self._patiently(EpisodeList, "GET", run_path(run_id), {"episode": episode})

    async def task(self, run_id: str, task: str, *, episode: int = 1) -> EpisodeTask:
        query = {"task": task, "episode": episode}
        return await self._patiently(EpisodeTask, "GET", f"{run_path(run_id)}/task", query)

    async def step(
        self, run_id: str, task: str, action: Action, source: str, *, episode: int = 1
    ) -> Feedback:
        options = step_options(task, action, source, episode)
        return await self._patiently(Feedback, "POST", f"{run_path(run_id)}/steps", {}, **options)

    async def close_episodes(self, run_id: str) -> Job:
        return await self._patiently(Job, "POST", f"{run_path(run_id)}/close", {})
