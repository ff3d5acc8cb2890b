"""Serves the font for formulas. Without a font made for mathematics, brackets and accents are drawn badly."""

from importlib.metadata import distribution

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter()


@router.get("/math-font")
async def math_font(request: Request) -> Response:
    """Serves the font from the files of the installed `ziamath` package, without importing that."""
    files = StaticFiles(directory=str(distribution("ziamath").locate_file("ziamath/fonts")))
    response = await files.get_response("STIXTwoMath-Regular.ttf", request.scope)
    # The browser keeps the file, and asks each time whether an upgrade has changed it.
    response.headers["Cache-Control"] = "no-cache"
    return response
