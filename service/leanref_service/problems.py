"""Turns every error into an RFC 9457 problem document with the right status."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leanref.errors import Conflict, InputError, LeanrefError, Problem, TooLarge
from leanref.store.ceilings import QueueFull
from leanref.store.database import StoreError, StoreFull, storable
from leanref.wire import InputProblem, ProblemDocument

MEDIA_TYPE = "application/problem+json"
MAX_PROBLEMS = 1000
_STATUSES = (
    (TooLarge, 413),
    (Conflict, 409),
    (InputError, 422),
    (QueueFull, 429),
    (StoreFull, 507),
    (StoreError, 503),
)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}

log = logging.getLogger(__name__)


class Refusal(LeanrefError):
    """A request that is refused for a reason other than its content."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


def status_of(error: LeanrefError) -> int:
    if isinstance(error, Refusal):
        return error.status
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def problem_response(
    status: int, detail: str, problems: Sequence[Problem] = (), headers: Mapping[str, str] | None = None
) -> Response:
    document = ProblemDocument(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=storable(detail),
        problems=[
            InputProblem(message=storable(one.message), file=one.file and storable(one.file), line=one.line)
            for one in problems[:MAX_PROBLEMS]
        ],
    )
    return Response(document.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem_response(error.status_code, str(error.detail), headers=error.headers)
    if isinstance(error, ClientDisconnect):
        return problem_response(400, "the client left before it had sent its request")
    if isinstance(error, RequestValidationError):
        error = InputError(
            Problem(f"{' '.join(map(str, one['loc']))}: {one['msg']}") for one in error.errors()
        )
    if not isinstance(error, LeanrefError):
        return problem_response(500, "an internal error, which the service's log shows")
    if (status := status_of(error)) >= 500:
        log.error("%s", error, extra={"path": request.url.path})
    return problem_response(status, str(error), error.problems if isinstance(error, InputError) else ())


def install(app: FastAPI) -> None:
    for kind in (LeanrefError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)
