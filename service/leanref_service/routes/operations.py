"""Health, metrics and upkeep."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, ConfigDict, Field

from leanref.store.database import StoreError
from leanref.store.prune import prune
from leanref.wire import EnvironmentList, KeyList, Pruned, Readiness, Worker
from leanref_service.documents import environment_documents, worker_document
from leanref_service.metrics import StoreCollector
from leanref_service.routes.common import Admin, LargeBody, Reader, Services, json_body

router = APIRouter(tags=["operations"])


class PruneRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    older_than_days: float = Field(ge=0, le=36_500)
    dry_run: bool = False


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Something is down."}})
def readiness(service: Services, response: Response) -> Readiness:
    """Whether jobs can run now; 503 unless each of `database`, `redis`, `workers`, `queue` and `sandbox` is
    `ok`.

    `queue` is `ok` while Celery's messages reach a worker. The reply says what is wrong, but gives no
    addresses or paths.
    """
    checks = {"database": "ok", "redis": service.changes.redis_problem() or "ok"}
    try:
        workers = [worker for worker in service.store.workers.live() if not worker.draining]
    except StoreError:
        checks["database"] = "not answering"
    else:
        checks["workers"] = "ok" if workers else "no live worker"
        if workers:
            deaf = all(worker.queue_problem for worker in workers)
            checks["queue"] = "no worker receives Celery's messages; /v1/workers says why" if deaf else "ok"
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


@router.get("/v1/environments")
def list_environments(service: Services, _: Reader) -> EnvironmentList:
    """The environments that a Lean job may name."""
    return EnvironmentList(environments=environment_documents(service.store, service.settings.environment))


@router.get("/v1/keys")
def list_keys(service: Services) -> KeyList:
    """The public keys that sign results, or once did, newest first."""
    return KeyList(keys=service.store.keys.all())


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Services, _: Reader) -> Response:
    """Prometheus metrics. They come from the database, so one scrape covers all workers.

    - By `lane`, which tells Lean jobs from all others: `leanref_queue_depth`, `leanref_running_jobs`,
      `leanref_pending_items` and `leanref_oldest_queued_age_seconds`.
    - By `kind`: `leanref_cache_hits_total` and the histogram `leanref_job_duration_seconds`.
    - By `kind` and `state`: `leanref_jobs_total`. By `kind` and `verdict`: `leanref_verdicts_total`.
    - With no label: `leanref_workers`, `leanref_worker_slots`, `leanref_retries_total` and
      `leanref_lost_leases_total`.
    """
    return Response(generate_latest(StoreCollector(service.store)), media_type=CONTENT_TYPE_LATEST)


@router.post("/v1/prune", openapi_extra=json_body("PruneRequest"))
def prune_jobs(service: Services, principal: Admin, body: LargeBody) -> Pruned:
    """Does what `leanref jobs prune` does, given `older_than_days` and perhaps `dry_run`."""
    asked = service.parse(body, PruneRequest, principal)
    return prune(service.store, asked.older_than_days, dry_run=asked.dry_run)
