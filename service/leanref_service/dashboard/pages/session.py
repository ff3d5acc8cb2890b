"""Signing in and out."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from leanref.store.tokens import Scope
from leanref_service.dashboard.rendering import render, see
from leanref_service.dashboard.visit import COOKIE, visit_of
from leanref_service.problems import Refusal
from leanref_service.routes.common import Services
from leanref_service.service import Service

router = APIRouter()


def _own_address(address: str) -> str:
    """The address if it is one of the dashboard's, or else its front page. Signing in never leaves
    the site.
    """
    return address if address.startswith("/ui/") and address.isprintable() else "/ui/"


def _page(request: Request, service: Service, address: str, problems: list[str]) -> Response:
    try:
        visit = visit_of(request, service)
    except Refusal:
        visit = None
    return render("sign_in.html", 403 if problems else 200, visit=visit, next=address, problems=problems)


@router.get("/sign-in")
def sign_in_page(request: Request, service: Services, next: str = "") -> Response:
    if service.access.is_open():
        return see(_own_address(next))
    return _page(request, service, _own_address(next), [])


@router.post("/sign-in")
async def sign_in(request: Request, service: Services) -> Response:
    async with request.form(max_files=0, max_fields=4) as form:
        fields = {name: str(value) for name, value in form.items()}
    secret, address = fields.get("token", "").strip(), _own_address(fields.get("next", ""))
    try:
        (await run_in_threadpool(service.access.authenticate, secret)).require(Scope.READ)
    except Refusal as refusal:
        is_unknown = refusal.status == 401
        problems = [
            "That token is " + ("unknown or revoked." if is_unknown else "only for an agent's episodes.")
        ]
        return await run_in_threadpool(_page, request, service, address, problems)
    response = see(address)
    # A proxy may have ended the TLS, so the browser's Origin header says whether the page is on HTTPS.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(
        COOKIE, quote(secret, safe=""), path="/ui", httponly=True, samesite="lax", secure=secure
    )
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = see("/ui/sign-in")
    response.delete_cookie(COOKIE, path="/ui")
    return response
