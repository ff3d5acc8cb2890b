"""Templates, and the headers that every page carries."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse

from leanref.files.hashing import sha256
from leanref_service.dashboard import formats, written

STATIC = Path(__file__).parent / "static"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "font-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# Pages hold gold answers and graders' marks, so no cache may keep one for the next user.
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store", "Referrer-Policy": "same-origin"}


@cache
def _static(name: str) -> str:
    """A static file's URL. It holds the file's hash, so that no browser keeps an old copy after an
    upgrade.
    """
    return f"/ui/static/{name}?v={sha256((STATIC / name).read_bytes())[:12]}"


_templates = jinja2.Environment(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), jinja2.PackageLoader("leanref.render")]),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals["static"] = _static
_templates.filters |= {**formats.FILTERS, "visible": written.visible}


def render(name: str, status: int = 200, /, **values: Any) -> Response:
    html = _templates.get_template(name).render(values)
    return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)


def see(address: str) -> Response:
    return RedirectResponse(address, 303)


def download(data: bytes, name: str) -> Response:
    """Users' bytes are only ever a download, never a page of this origin."""
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, 200, {**_HEADERS, "Content-Disposition": disposition}, "application/octet-stream")
