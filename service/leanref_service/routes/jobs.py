"""Jobs: submitting, watching, results, cancelling."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from leanref.lean.verdict import VerdictName
from leanref.store.jobs import JobFilter
from leanref.store.records import JobRecord
from leanref.wire import Counts, ItemPage, Job, JobPage, JobState
from leanref_service.access import Principal
from leanref_service.changes import ANY_JOB
from leanref_service.documents import item_page, job_documents, require_result
from leanref_service.problems import Refusal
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
    in_reader_thread,
    json_body,
    watched,
)
from leanref_service.routes.objects import BYTES, bytes_response
from leanref_service.service import Service

router = APIRouter(prefix="/v1", tags=["jobs"])

# A busy service changes many times a second, and every waiting list would be read again each time.
_LIST_PACE = 0.25
_Label = Annotated[str, StringConstraints(pattern=r"^[^=\x00]+=[^\x00]*$", max_length=320)]


class ItemDiagnostic(BaseModel):
    model_config = ConfigDict(extra="allow")

    severity: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    message: str


class ItemResult(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    verdict: VerdictName | None
    reason: str | None
    axioms: list[str] | None = None
    cached: bool | None = None
    diagnostics: list[ItemDiagnostic] = []


class JobResult(BaseModel):
    model_config = ConfigDict(extra="allow")

    result_sha256: str
    summary: dict[str, Any]
    redacted: bool = Field(False, description="Whether what the token may not see was left out.")
    files: dict[str, str] = {}
    items: list[ItemResult] = Field([], description="For Lean kinds.")
    report: dict[str, Any] = Field({}, description="For other kinds.")


async def _filter(
    state: Annotated[
        list[JobState], Query(description="Only jobs in this state. Repeat it for any of several.")
    ] = [],  # noqa: B006
    kind: Annotated[
        str | None, Query(pattern=r"^[a-z-]{1,40}$", description="Only jobs of this kind.")
    ] = None,
    batch_id: Annotated[
        str | None, Query(pattern=r"^[0-9a-f]{8,24}$", description="Only the jobs of this batch.")
    ] = None,
    label: Annotated[
        list[_Label],
        Query(max_length=8, description="Only jobs with the label KEY=VALUE. Repeat it for all of several."),
    ] = [],  # noqa: B006
) -> JobFilter:
    pairs = tuple((key, value) for key, _, value in (one.partition("=") for one in label))
    return JobFilter(tuple(sorted(set(state))), kind, batch_id, pairs)


Filter = Annotated[JobFilter, Depends(_filter)]


def _accepted(service: Service, job: JobRecord, principal: Principal, response: Response) -> Job:
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job_documents(service.store, [job], principal)[0]


@router.post("/jobs", status_code=202, openapi_extra=json_body("JobRequest"))
def submit_job(
    service: Services, principal: Submitter, body: LargeBody, response: Response, key: IdempotencyKey = None
) -> Job:
    """Validates a job and records it, and answers 202 with the job and its `Location`. It needs the
    scope `submit`, or the one that its kind names.
    """
    return _accepted(service, service.submit_body(body, principal, key), principal, response)


@router.get("/jobs", response_model=JobPage, responses=NOT_MODIFIED)
async def list_jobs(
    request: Request,
    service: Services,
    principal: Reader,
    where: Filter,
    limit: PageSize = 50,
    cursor: Cursor = None,
    order: Annotated[
        Literal["newest", "oldest"], Query(description="Whether the `newest` or the `oldest` come first.")
    ] = "newest",
    wait: Wait = 0,
) -> Response:
    """A page of jobs, newest first by default. New jobs never shift a page."""

    def read() -> JobPage:
        after = None if cursor is None else int(cursor)
        jobs = service.store.jobs.page(where, limit=limit + 1, cursor=after, oldest_first=order == "oldest")
        more = str(jobs[limit - 1].seq) if len(jobs) > limit else None
        return JobPage(jobs=job_documents(service.store, jobs[:limit], principal), next_cursor=more)

    return await watched(request, ANY_JOB, read, wait, pace=_LIST_PACE)


@router.get("/counts", response_model=Counts, responses=NOT_MODIFIED)
async def count_jobs(
    request: Request, service: Services, _: Reader, where: Filter, wait: Wait = 0
) -> Response:
    """The number of jobs in each state."""
    return await watched(
        request, ANY_JOB, lambda: Counts(**service.store.jobs.counts(where)), wait, pace=_LIST_PACE
    )


@router.get("/jobs/{job_id}", response_model=Job, responses=NOT_MODIFIED)
async def get_job(
    job_id: str,
    request: Request,
    service: Services,
    principal: Reader,
    wait: Wait = 0,
    until: Until = "changed",
) -> Response:
    """A job's state and progress. The first 8 characters of its id serve in place of the id."""

    def read() -> Job:
        return job_documents(service.store, [service.job(job_id)], principal)[0]

    return await watched(request, job_id, read, wait, until, lambda job: job.finished)


@router.get("/jobs/{job_id}/items", response_model=ItemPage)
async def list_items(
    job_id: str,
    request: Request,
    service: Services,
    principal: Reader,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{0,9}$", description="The last page's `cursor`.")] = "",
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items on a page, up to 1,000.")] = 500,
    wait: Annotated[float, Query(ge=0, le=3600, description="Seconds to wait for an item or the end.")] = 0,
) -> Response:
    """A Lean job's finished items, in the order in which they finished, whatever the job's state.

    The reply has `items`, `cursor` and `done`. Pass `cursor` back until `done` is true; no item is skipped or
    repeated. An item shows within half a second of its verdict, and a page stops at 2 MiB. Items have the
    fields of a result's items, but no hashes of their inputs, and their diagnostics have the lines of the
    text that was checked.
    """

    def read() -> ItemPage:
        return item_page(service.store, service.job(job_id), principal, int(cursor or 0), limit)

    page = await service.changes.wait(
        job_id, wait, lambda: in_reader_thread(request, read), lambda page: page.done or bool(page.items)
    )
    return Response(page.model_dump_json(), media_type="application/json")


@router.get("/jobs/{job_id}/result", response_model=JobResult)
def get_result(job_id: str, service: Services, principal: Reader) -> Response:
    """As much of the result as the token may see; 409 unless the job is `completed`."""
    return Response(service.result_json(service.job(job_id), principal), media_type="application/json")


@router.get("/jobs/{job_id}/files/{name:path}", response_class=Response, responses=BYTES)
def get_result_file(job_id: str, name: str, service: Services, principal: Reader) -> Response:
    """One file of the result. It needs the scope `upload` or `grade`, except for a token's own untrusted
    Lean.
    """
    job = service.job(job_id)
    if not principal.sees_details(job):
        principal.require_gold()
    require_result(job)
    if (digest := (job.files or {}).get(name)) is None:
        raise Refusal(404, "the result has no file of that name")
    return bytes_response(service.store.objects.get(digest), digest)


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, service: Services, principal: Submitter) -> Job:
    """Stops the job and its sandboxes, for its submitter or `admin`. A job that has ended stays as it is."""
    return job_documents(service.store, [service.cancel(service.job(job_id), principal)], principal)[0]


@router.post("/jobs/{job_id}/retry", status_code=202)
def retry_job(
    job_id: str, service: Services, principal: Submitter, response: Response, key: IdempotencyKey = None
) -> Job:
    """Submits an ended job's request again, for its submitter or `admin`, as a new job with the label
    `retry_of`.
    """
    return _accepted(service, service.retry(service.job(job_id), principal, key), principal, response)
