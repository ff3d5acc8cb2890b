"""Builds the FastAPI application from the routes, the dashboard and the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from anyio import CapacityLimiter
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from leanref import __version__
from leanref.settings import Settings
from leanref_service import dashboard, openapi, problems
from leanref_service.guard import Guard
from leanref_service.routes import batches, episodes, jobs, kimina, objects, operations
from leanref_service.service import Service


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.changes.start()
        yield
        service.close()

    app = FastAPI(
        title="leanref",
        version=__version__,
        summary="Check Lean 4 references and grade benchmark runs.",
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI's own documentation pages are off, since they load their scripts from another site.
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = service
    app.state.readers = CapacityLimiter(3)
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    problems.install(app)
    for module in (jobs, batches, episodes, objects, operations, kimina):
        app.include_router(module.router)
    dashboard.install(app)
    app.add_middleware(Guard, settings=settings, access=service.access)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Idempotency-Key", "If-None-Match"],
            expose_headers=["ETag", "Location", "Retry-After"],
        )
    return app
