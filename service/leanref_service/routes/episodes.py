"""Episodes: an agent's steps on a frozen run, as routes and as MCP tools."""

from functools import partial
from typing import Annotated, Any

from anyio import move_on_after, to_thread
from fastapi import APIRouter, Depends, Query, Response
from starlette.types import Receive, Scope, Send

from leanref.wire import EpisodeList, EpisodeTask, Feedback, Job, StepRequest
from leanref.workflows.episodes.run import EpisodeRun
from leanref_service.documents import job_documents
from leanref_service.episodes import run_for
from leanref_service.large import LARGE_BYTES
from leanref_service.routes.common import Caller, IdempotencyKey, LargeBody, Services, json_body

router = APIRouter(prefix="/v1/episodes/{run_id}", tags=["episodes"])


def _run(run_id: str, service: Services, principal: Caller) -> EpisodeRun:
    return run_for(service, principal, run_id)


OpenRun = Annotated[EpisodeRun, Depends(_run)]
Episode = Annotated[int, Query(ge=1, description="Which of each task's episodes, counted from 1.")]
Patience = Annotated[
    float,
    Query(
        gt=0,
        le=3600,
        description="If Lean is still running after this many seconds, the reply is 202. Then send the "
        "request again, with the same `Idempotency-Key` if it had one.",
    ),
]
_STILL_RUNNING: dict[int | str, dict[str, Any]] = {
    202: {
        "description": "Lean is still running. Send the same request again, with the same key if it had one."
    }
}


@router.get("")
def list_episodes(run: OpenRun, episode: Episode = 1) -> EpisodeList:
    """The run's budget, and what each task has left of it."""
    return run.tasks(episode)


@router.get("/task", response_model=EpisodeTask, responses=_STILL_RUNNING)
async def get_episode(
    run: OpenRun,
    task: Annotated[str, Query(description="The task's id.")],
    episode: Episode = 1,
    wait: Patience = 3600,
) -> Any:
    """A task's statement, and the episode's latest step."""
    with move_on_after(wait):
        return await run.task(task, episode)
    return Response(status_code=202)


@router.post(
    "/steps", response_model=Feedback, responses=_STILL_RUNNING, openapi_extra=json_body("StepRequest")
)
async def take_step(
    run: OpenRun,
    service: Services,
    principal: Caller,
    body: LargeBody,
    key: IdempotencyKey = None,
    wait: Patience = 3600,
) -> Any:
    """Checks a proof, compiles scratch text, or submits; 409 if the episode may not."""
    asked = await to_thread.run_sync(service.parse, body, StepRequest, principal)
    with move_on_after(wait):
        return await run.step(asked, key)
    return Response(status_code=202)


@router.post("/close", response_model=Job, responses=_STILL_RUNNING)
async def close_episodes(run_id: str, service: Services, principal: Caller, wait: Patience = 3600) -> Any:
    """Ends the run, and gives the completed job that holds its result.

    It needs the token that opened the run, or the scope `admin`.
    """
    run = await to_thread.run_sync(partial(run_for, service, principal, run_id, to_close=True))
    with move_on_after(wait):
        job = await run.close()
        return (await to_thread.run_sync(job_documents, service.store, [job], principal))[0]
    return Response(status_code=202)


class _McpExchange(Response):
    """One request of MCP's Streamable HTTP. It needs no session, since all state is in the store."""

    def __init__(self, run: EpisodeRun, episode: int) -> None:
        # Slow to import, and most services never need it.
        from mcp.server.transport_security import TransportSecuritySettings

        from leanref.mcp_tools import episode_server

        super().__init__()
        self._server = episode_server(run, episode)
        self._server.streamable_http_app(
            stateless_http=True,
            max_request_body_size=LARGE_BYTES,
            # `Guard` has already looked at the request's host and origin.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._server.session_manager.run():
            await self._server.session_manager.handle_request(scope, receive, send)


@router.post("/mcp", include_in_schema=False)
def exchange_mcp(run: OpenRun, episode: Episode = 1) -> Response:
    """The run's tools over MCP's Streamable HTTP."""
    return _McpExchange(run, episode)
