"""The dashboard and the grading page: HTML made on the server, under the API's rules of access.

Start at visit.py, which every page is given, and then read pages/, which has the routes.
"""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from leanref_service.dashboard import errors
from leanref_service.dashboard.pages import catalogs, grade, job, overview, runs, session, submit
from leanref_service.dashboard.rendering import STATIC


def install(app: FastAPI) -> None:
    # An application of its own, so that its errors are pages and the API's stay problem documents.
    pages = FastAPI(openapi_url=None)
    pages.state.service = app.state.service
    errors.install(pages)
    for module in (session, overview, job, runs, catalogs, submit, grade):
        pages.include_router(module.router)
    pages.mount("/static", StaticFiles(directory=STATIC))
    app.mount("/ui", pages)
