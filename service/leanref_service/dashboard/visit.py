"""One request for a page: who makes it, and what it asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import unquote, urlencode

from fastapi import Depends, Request, Response

from leanref.errors import TooLarge
from leanref.limits import MIB
from leanref.store import Store
from leanref.store.tokens import LOCAL, Scope
from leanref_service.access import Principal
from leanref_service.dashboard.forms import read_form
from leanref_service.dashboard.rendering import render
from leanref_service.large import LARGE_BYTES
from leanref_service.routes.common import LargeBody, Services
from leanref_service.service import Service

COOKIE = "leanref_token"
PAGE_SIZE = 50

Row = TypeVar("Row")


@dataclass(frozen=True)
class Page(Generic[Row]):
    """The part of a long list that is shown. `start` and `end` count from 1."""

    rows: Sequence[Row]
    number: int
    last: int
    start: int
    end: int
    total: int


def page_of(rows: Sequence[Row], wanted: int | None) -> Page[Row]:
    last = max(1, -(-len(rows) // PAGE_SIZE))
    number = min(wanted or 1, last)
    start, end = (number - 1) * PAGE_SIZE, min(number * PAGE_SIZE, len(rows))
    return Page(rows[start:end], number, last, start + 1, end, len(rows))


@dataclass(frozen=True)
class Visit:
    request: Request
    service: Service
    principal: Principal

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def signed_in(self) -> bool:
        return self.principal.id != LOCAL

    @property
    def origin(self) -> str:
        return f"{self.request.url.scheme}://{self.request.url.netloc}"

    @property
    def section(self) -> str:
        return self.request.url.path.removeprefix("/ui/").partition("/")[0]

    @property
    def content_type(self) -> str:
        return self.request.headers.get("content-type", "")

    def has(self, scope: str) -> bool:
        return scope in self.principal.scopes

    def queries(self, name: str) -> list[str]:
        return [text.replace("\0", "").strip() for text in self.request.query_params.getlist(name)]

    def query(self, name: str) -> str:
        return next(reversed(self.queries(name)), "")

    def number(self, name: str) -> int | None:
        text = self.query(name)
        return int(text) if text.isdecimal() and len(text) <= 18 else None

    def link(self, **changes: Any) -> str:
        """The URL of this page with some query parameters changed. An empty one is left out."""
        kept = [pair for pair in self.request.query_params.multi_items() if pair[0] not in changes]
        query = [(name, value) for name, value in (*kept, *changes.items()) if value]
        return f"{self.request.url.path}?{urlencode(query)}".removesuffix("?")

    def page_of(self, rows: Sequence[Row], key: str = "page") -> Page[Row]:
        return page_of(rows, self.number(key))

    def render(self, name: str, status: int = 200, /, **values: Any) -> Response:
        return render(name, status, visit=self, **values)


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def visit_of(request: Request, service: Services) -> Visit:
    # The token itself is the session, so revoking it signs its holder out at once.
    visit = Visit(request, service, service.access.authenticate(unquote(request.cookies.get(COOKIE, ""))))
    visit.principal.require(Scope.READ)
    request.state.visit = visit
    return visit


Visitor = Annotated[Visit, Depends(visit_of)]


def _form(visit: Visitor, body: LargeBody) -> dict[str, str]:
    """A form's text fields. They are read only once the sender is known, so that strangers cost no memory."""
    if body.size > LARGE_BYTES:
        raise TooLarge(f"this form takes at most {LARGE_BYTES // MIB} MiB")
    return read_form(body.read(), visit.content_type).texts


# The text fields of a form that takes no files.
Form = Annotated[dict[str, str], Depends(_form)]
