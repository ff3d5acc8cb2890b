"""What routes share: the service, the principal, raw bodies, and replies with `ETag` and `?wait`."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, TypeVar

from anyio import open_file, to_thread
from fastapi import Depends, Header, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from leanref.files.hashing import sha256
from leanref.store.tokens import Scope
from leanref_service.access import Principal
from leanref_service.large import LARGE_BYTES, Received
from leanref_service.problems import Refusal
from leanref_service.service import Service

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)
_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="From `leanref token create`.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Services = Annotated[Service, Depends(_service)]


async def in_reader_thread(request: Request, function: Callable[[], T]) -> T:
    """Runs a short read in one of a few threads: more would only fight over the interpreter, and these
    are never all taken by slow submissions."""
    return await to_thread.run_sync(function, limiter=request.app.state.readers)


def _needing(scope: Scope | None) -> Any:
    async def principal(
        request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
    ) -> Principal:
        # Kimina's users may send the bare token.
        secret = bearer.credentials if bearer else request.headers.get("authorization")
        found = await in_reader_thread(
            request, partial((await _service(request)).access.authenticate, secret)
        )
        if scope:
            found.require(scope)
        return found

    return Depends(principal)


Caller = Annotated[Principal, _needing(None)]
Reader = Annotated[Principal, _needing(Scope.READ)]
Submitter = Annotated[Principal, _needing(Scope.SUBMIT)]
Uploader = Annotated[Principal, _needing(Scope.UPLOAD)]
Admin = Annotated[Principal, _needing(Scope.ADMIN)]


async def _received(request: Request) -> AsyncIterator[Received]:
    content, parts = bytearray(), request.stream()
    async for part in parts:
        content += part
        if len(content) > LARGE_BYTES:
            break
    else:
        yield Received(bytes(content))
        return
    with ExitStack() as cleanup:
        try:
            path = Path(cleanup.enter_context(TemporaryDirectory(prefix="leanref-")), "body")
            async with await open_file(path, "wb") as file:
                await file.write(content)
                content.clear()
                async for part in parts:
                    await file.write(part)
        except OSError as error:
            raise Refusal(507, f"the service cannot hold the request: {error.strerror}") from None
        yield Received(path)


# Bodies go through `leanref.files.reading`, not FastAPI. A large one waits for its turn on disk.
# List it after the principal, so that no body is read before its sender has been admitted.
LargeBody = Annotated[Received, Depends(_received)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Makes a request safe to repeat. The same key and body give what they first made, and "
        "the same key with another body gives 409. Each token has its own keys.",
    ),
]
Wait = Annotated[
    float,
    Query(
        ge=0,
        le=3600,
        description="Hold the reply for up to this many seconds, until its `ETag` differs from "
        "`If-None-Match`. Without that header, it is held until it changes.",
    ),
]
Until = Annotated[
    Literal["changed", "finished"],
    Query(description="Whether `wait` holds the reply until it has `changed`, or the work has `finished`."),
]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`.")]
PageSize = Annotated[int, Query(ge=1, le=500, description="The most entries on a page, up to 500.")]
NOT_MODIFIED: dict[int | str, dict[str, Any]] = {
    304: {"description": "It still has the `If-None-Match` tag."}
}


def json_body(schema: str) -> dict[str, Any]:
    """Describes a body that the route reads for itself."""
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}
    return {"requestBody": {"required": True, "content": content}}


def binary_body(*media_types: str) -> dict[str, Any]:
    content = {name: {"schema": {"type": "string", "format": "binary"}} for name in media_types}
    return {"requestBody": {"content": content}}


async def watched(
    request: Request,
    key: str,
    read: Callable[[], Model],
    wait: float,
    until: str = "changed",
    finished: Callable[[Model], bool] = lambda _: False,
    pace: float = 0,
) -> Response:
    """A reply with an `ETag`, held for up to `wait` seconds. What has finished is never waited for."""
    theirs = {
        tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")
    } - {""}
    known = set(theirs)

    def render() -> tuple[bytes, str, bool]:
        document = read()
        body = document.model_dump_json().encode()
        return body, f'"{sha256(body)[:32]}"', finished(document)

    def done(reply: tuple[bytes, str, bool]) -> bool:
        _, tag, ended = reply
        if not known:
            known.add(tag)
        return ended or (until == "changed" and tag not in known)

    service = await _service(request)
    body, tag, _ = await service.changes.wait(
        key, wait, lambda: in_reader_thread(request, render), done, pace
    )
    headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
    if tag in theirs or "*" in theirs:
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type="application/json")
