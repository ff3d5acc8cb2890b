"""Health, metrics and upkeep."""

from fastapi import APIRouter, Response

from leanref.store.database import StoreError
from leanref.wire import Readiness, Worker
from leanref_service.documents import worker_document
from leanref_service.routes.common import Reader, Services

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Something is down."}})
def readiness(service: Services, response: Response) -> Readiness:
    """Whether jobs can run now. It needs no token, so it gives no addresses or paths."""
    checks = {"database": "ok", "redis": service.changes.redis_problem() or "ok"}
    try:
        workers = [worker for worker in service.store.workers.live() if not worker.draining]
    except StoreError:
        checks["database"] = "not answering"
    else:
        checks["workers"] = "ok" if workers else "no live worker"
        if any(worker.sandbox for worker in workers):
            checks["sandbox"] = "ok"
        elif any(not worker.problem for worker in workers):
            checks["sandbox"] = "being set up"
        elif workers:
            checks["sandbox"] = "no worker has one that works; /v1/workers says why"
    if service.store.database.has_no_room():
        checks["database"] = "its disk is full"
    ready = all(state == "ok" for state in checks.values())
    response.status_code = 200 if ready else 503
    return Readiness(ready=ready, checks=checks)


@router.get("/v1/workers")
def list_workers(service: Services, _: Reader) -> list[Worker]:
    """The live workers."""
    return [worker_document(worker) for worker in service.store.workers.live()]
