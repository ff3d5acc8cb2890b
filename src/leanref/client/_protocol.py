"""What both clients share: the service's address, its errors, and when to retry. Nothing here sends."""

import logging
import secrets
import time
from json import dumps
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from leanref import __version__
from leanref.errors import Conflict, Fault, InputError, Problem, TooLarge
from leanref.wire import ProblemDocument

Model = TypeVar("Model", bound=BaseModel)
# For how long the service is asked to hold a request that waits for a change.
WAIT_SECONDS = 30
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Forbidden(InputError):
    """The token is missing, unknown, or lacks a scope."""


class NotFound(InputError):
    """The service has no such job, batch or object."""


_ERRORS = {401: Forbidden, 403: Forbidden, 404: NotFound, 409: Conflict, 413: TooLarge}


class Endpoint:
    """One service: how to connect to it, and how to turn its replies into models or errors."""

    def __init__(self, url: str, token: str | None, patience: float) -> None:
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
        self.http_options: dict[str, Any] = {
            "base_url": base,
            "headers": headers,
            "timeout": httpx.Timeout(300, connect=10),
            # Loading certificates takes longer than a small job, and plain HTTP has no use for them.
            "verify": base.scheme == "https",
            "trust_env": base.host not in _LOOPBACK,
        }
        self.name = str(base.copy_with(userinfo=b""))
        self.patience = patience
        self.has_answered = False

    def unreachable(self, error: httpx.HTTPError) -> Fault:
        return Fault(f"cannot reach the service at {self.name}: {error}")

    def refusal(self, response: httpx.Response) -> Exception:
        status = response.status_code
        try:
            document = ProblemDocument.model_validate_json(response.content)
        except ValidationError:
            return Fault(f"{self.name} answered {status} {response.reason_phrase}; is it a leanref service?")
        if status >= 500 or status == 429:
            return Fault(document.detail)
        problems = [Problem(**problem.model_dump()) for problem in document.problems]
        return _ERRORS.get(status, InputError)(problems or document.detail)

    def read(self, model: type[Model], response: httpx.Response) -> Model:
        try:
            return model.model_validate_json(response.content)
        except ValidationError:
            raise Fault(f"{self.name} did not answer as a leanref service does") from None


class Attempts:
    """The attempts at one request. It decides whether to try again, and how long to pause first."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._started = endpoint, time.monotonic()
        self._pause, self._has_warned = 0.1, False

    def accepts(self, response: httpx.Response) -> bool:
        self._endpoint.has_answered = True
        return response.is_success or response.status_code == 304

    def pause_after(self, outcome: httpx.Response | httpx.HTTPError) -> float:
        """The seconds to wait before the next try. Raises the failure if it is final, or time has run out."""
        endpoint, pause = self._endpoint, self._pause
        if isinstance(outcome, httpx.HTTPError):
            failure: Exception = endpoint.unreachable(outcome)
        else:
            failure = endpoint.refusal(outcome)
            if outcome.status_code not in (429, 502, 503, 504):
                raise failure
            if (asked := outcome.headers.get("Retry-After", "")).isdigit():
                pause = min(int(asked), 60)
        waited = time.monotonic() + pause - self._started
        # A wrong address should fail soon, but a restart should not fail a long wait.
        if waited > (endpoint.patience if endpoint.has_answered else min(endpoint.patience, 2)):
            raise failure from None
        if waited > 4 and not self._has_warned:
            self._has_warned = True
            logging.getLogger("leanref.client").warning("%s (still trying)", failure)
        self._pause = min(pause * 2, 3)
        return pause


def posting(body: Any, headers: dict[str, str] | None = None) -> dict[str, Any]:
    """The options of a request with a JSON body. Unlike httpx's own encoding, it takes any Python string."""
    return {
        "content": dumps(body).encode(),
        "headers": {**(headers or {}), "Content-Type": "application/json"},
    }


def once(key: str | None = None) -> dict[str, str]:
    """The header that makes a repeated submission give the same job."""
    return {"Idempotency-Key": key or secrets.token_hex(16)}


def path_part(name: str) -> str:
    if not (name.isascii() and name.isalnum()):
        raise InputError(f"{name!r} is not an id or a hash")
    return name


def job_path(job_id: str) -> str:
    return f"/v1/jobs/{path_part(job_id)}"


def run_path(run_id: str) -> str:
    return f"/v1/episodes/{path_part(run_id)}"


def step_options(task: str, action: str, source: str, episode: int) -> dict[str, Any]:
    return posting({"task": task, "action": action, "source": source, "episode": episode}, once())


def seconds_left(deadline: float) -> float:
    """For how many seconds the service may hold the next request, without passing the deadline."""
    return round(max(0, min(WAIT_SECONDS, deadline - time.monotonic())), 3)


def deadline_in(timeout: float | None) -> float:
    return time.monotonic() + (float("inf") if timeout is None else timeout)
