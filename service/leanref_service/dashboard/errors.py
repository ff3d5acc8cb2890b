"""Shows every error as a page, or as the API's problem document if the page's own script asked."""

import logging
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leanref.errors import LeanrefError
from leanref_service.dashboard.rendering import render, see
from leanref_service.dashboard.visit import wants_json
from leanref_service.problems import problem_response, status_of

log = logging.getLogger(__name__)


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, LeanrefError):
        if (status := status_of(error)) >= 500:
            log.error("%s", error)
        return status, "you are signed out; sign in again in another tab" if status == 401 else str(error)
    if isinstance(error, HTTPException) and error.status_code == 413:
        cure = "Leave .lake and .git out of an archive, or use the command line, which sends files one by one"
        return 413, f"{str(error.detail).replace('the request', 'what was sent')}. {cure}."
    if isinstance(error, HTTPException):
        return error.status_code, "there is no such page" if error.status_code == 404 else str(error.detail)
    if isinstance(error, RequestValidationError):
        return 422, "\n".join(f"{one['loc'][-1]}: {one['msg']}" for one in error.errors())
    if isinstance(error, ClientDisconnect):
        return 400, "the request was cut short"
    return 500, "an internal error, which the service's log shows"


async def _handle(request: Request, error: Exception) -> Response:
    status, detail = _explain(error)
    if wants_json(request):
        return problem_response(status, detail)
    if status == 401:
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return see(f"/ui/sign-in?{urlencode({'next': here})}" if request.method == "GET" else "/ui/sign-in")
    visit = getattr(request.state, "visit", None)
    heading = "Too large" if status == 413 else HTTPStatus(status).phrase.capitalize()
    return render("error.html", status, visit=visit, heading=heading, lines=detail.splitlines()[:100])


def install(app: FastAPI) -> None:
    for kind in (LeanrefError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _handle)
