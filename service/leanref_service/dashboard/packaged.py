"""The font for formulas. Without one made for mathematics, brackets do not stretch and accents are lost."""

from importlib.metadata import distribution

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter()


@router.get("/math-font")
async def math_font(request: Request) -> Response:
    """It is served from the installed package that carries it, which is not imported."""
    files = StaticFiles(directory=str(distribution("ziamath").locate_file("ziamath/fonts")))
    response = await files.get_response("STIXTwoMath-Regular.ttf", request.scope)
    # The browser keeps the file, and asks each time whether an upgrade has changed it.
    response.headers["Cache-Control"] = "no-cache"
    return response
