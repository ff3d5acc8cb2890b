"""Refuses foreign hosts, cross-site requests and oversized bodies before any route sees them."""

import ipaddress
import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store.database import StoreError
from leanref_service.access import Access
from leanref_service.problems import problem_response

_HOST = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([^:\[\]]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, access: Access) -> None:
        self._app = app
        self._access = access
        self._origins = settings.origins
        self._limit = settings.max_request_mb * MIB
        self._too_large = f"the request is larger than the limit of {settings.max_request_mb} MiB"

    def _is_cross_site(self, method: str, headers: Headers) -> bool:
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        if origin in self._origins or site in ("same-origin", "none"):
            return False
        if site is not None:  # Following a link to a page is harmless.
            return not (method == "GET" and headers.get("sec-fetch-dest") == "document")
        return origin is not None and origin.partition("://")[2] != headers.get("host")

    async def _objection(self, method: str, headers: Headers) -> str | None:
        host = _HOST.fullmatch(headers.get("host", ""))
        foreign = not (host and is_loopback(host[1] or host[2]))
        cross_site = self._is_cross_site(method, headers)
        if not (foreign or cross_site):
            return None
        try:
            is_open = await run_in_threadpool(self._access.is_open)
        except StoreError:
            is_open = True
        if foreign and is_open:
            return "a service with no token answers only to localhost; make one with `leanref token create`"
        # With tokens, the only credential that a browser sends unasked is the dashboard's cookie.
        if cross_site and (is_open or ("cookie" in headers and method not in ("GET", "HEAD"))):
            return "requests from other sites are refused; see LEANREF_ALLOWED_ORIGINS"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if objection := await self._objection(scope["method"], headers):
            return await problem_response(403, objection)(scope, receive, send)
        announced = int(headers.get("content-length", 0))
        # The dashboard refuses an oversized body when it reads it, so that the refusal is an HTML page.
        if announced > self._limit and not scope["path"].startswith("/ui/"):
            return await problem_response(413, self._too_large)(scope, receive, send)
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if max(size, announced) > self._limit:
                raise HTTPException(413, self._too_large)
            return message

        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).setdefault("X-Content-Type-Options", "nosniff")
            await send(message)

        return await self._app(scope, counting, marking)
