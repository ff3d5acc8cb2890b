"""Batches: many jobs, accepted together and watched as one."""

from fastapi import APIRouter, Request, Response

from leanref.wire import AcceptedBatch, Batch, BatchPage
from leanref_service.access import Principal
from leanref_service.changes import ANY_JOB
from leanref_service.documents import batch_document
from leanref_service.large import Received
from leanref_service.routes.common import (
    NOT_MODIFIED,
    Cursor,
    IdempotencyKey,
    LargeBody,
    PageSize,
    Reader,
    Services,
    Submitter,
    Until,
    Wait,
    json_body,
    watched,
)
from leanref_service.service import Service

router = APIRouter(prefix="/v1/batches", tags=["batches"])

_PACE = 0.2


def _accept(
    service: Service,
    principal: Principal,
    body: Received,
    key: str | None,
    batch_id: str | None,
    response: Response,
) -> AcceptedBatch:
    jobs = service.submit_batch(body, principal, key, batch_id)
    batch = batch_document(service.batch(jobs[0].batch_id or ""))
    response.headers["Location"] = f"/v1/batches/{batch.id}"
    return AcceptedBatch(**vars(batch), job_ids=[job.id for job in jobs])


@router.post("", status_code=202, openapi_extra=json_body("BatchRequest"))
def submit_batch(
    service: Services, principal: Submitter, body: LargeBody, response: Response, key: IdempotencyKey = None
) -> AcceptedBatch:
    """Takes `{"jobs": [...]}`, and accepts all of the jobs or none."""
    return _accept(service, principal, body, key, None, response)


@router.post("/{batch_id}/jobs", status_code=202, openapi_extra=json_body("BatchRequest"))
def extend_batch(
    batch_id: str,
    service: Services,
    principal: Submitter,
    body: LargeBody,
    response: Response,
    key: IdempotencyKey = None,
) -> AcceptedBatch:
    """Adds jobs to a batch that is too large for one request."""
    return _accept(service, principal, body, key, batch_id, response)


@router.get("", response_model=BatchPage, responses=NOT_MODIFIED)
async def list_batches(
    request: Request,
    service: Services,
    _: Reader,
    limit: PageSize = 20,
    cursor: Cursor = None,
    wait: Wait = 0,
) -> Response:
    """A page of batches, with their counts and progress."""

    def read() -> BatchPage:
        found = service.store.batches.page(limit=limit + 1, cursor=None if cursor is None else int(cursor))
        more = str(found[limit - 1].seq) if len(found) > limit else None
        return BatchPage(batches=[batch_document(batch) for batch in found[:limit]], next_cursor=more)

    return await watched(request, ANY_JOB, read, wait, pace=_PACE)


@router.get("/{batch_id}", response_model=Batch, responses=NOT_MODIFIED)
async def get_batch(
    batch_id: str, request: Request, service: Services, _: Reader, wait: Wait = 0, until: Until = "changed"
) -> Response:
    """A batch's counts and progress. `GET /v1/jobs?batch_id=` lists its jobs."""

    def read() -> Batch:
        return batch_document(service.batch(batch_id))

    return await watched(request, batch_id, read, wait, until, lambda batch: batch.finished, _PACE)


@router.post("/{batch_id}/cancel")
def cancel_batch(batch_id: str, service: Services, principal: Submitter) -> Batch:
    """Cancels the batch's unfinished jobs, for its submitter or `admin`."""
    service.cancel_batch(service.batch(batch_id), principal)
    return batch_document(service.batch(batch_id))
