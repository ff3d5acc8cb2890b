"""Others' files that the pages use. They are served from the installed packages that carry them."""

from importlib.metadata import distribution

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from leanref_service.problems import Refusal

router = APIRouter(prefix="/packaged")

# Each file's package, and its folder there. Neither package is imported.
_FILES = {
    "katex.min.js": ("sphinxcontrib-katex", "sphinxcontrib"),
    "STIXTwoMath-Regular.ttf": ("ziamath", "ziamath/fonts"),
}


@router.get("/{name}")
async def packaged_file(request: Request, name: str) -> Response:
    if name not in _FILES:
        raise Refusal(404, "there is no such page")
    package, folder = _FILES[name]
    files = StaticFiles(directory=str(distribution(package).locate_file(folder)))
    response = await files.get_response(name, request.scope)
    # The browser keeps the file, and asks each time whether an upgrade has changed it.
    response.headers["Cache-Control"] = "no-cache"
    return response
