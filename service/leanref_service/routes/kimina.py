"""Kimina Lean Server's routes, as a thin adapter over `grade-lean` snippets.

Its client calls a snippet `valid` unless the reply has an `error`, an error message or a sorry. So every
verdict but `passed` must carry one of those.
"""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel, Field, model_validator
from starlette.concurrency import run_in_threadpool

from leanref.errors import InputError
from leanref.files.reading import Document, decode, read_json
from leanref.jobs.kinds import kind_named
from leanref.lean.project.named import Name, UnknownEnvironment
from leanref.limits import MIB
from leanref.patterns import ENVIRONMENT_NAME
from leanref.store.records import JobRecord, State
from leanref.store.workers import missing_from_workers
from leanref.wire import Options
from leanref_service.access import Principal
from leanref_service.documents import result_document
from leanref_service.problems import Refusal
from leanref_service.routes.common import Body, Services, Submitter, json_body
from leanref_service.service import Service

router = APIRouter(tags=["kimina"])

_SEVERITIES = {"error": "error", "warning": "warning"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_START = {"line": 1, "column": 0}


class Snippet(BaseModel):
    id: str
    code: str


class CheckRequest(BaseModel):
    snippets: list[Snippet] = Field(min_length=1)
    timeout: float = Field(30, ge=0, description="Seconds for each; 0 or too many mean the service's limit.")
    debug: bool = Field(False, description="Adds `diagnostics`.")
    reuse: bool = Field(True, description="False recomputes the verdicts. No snippet ever sees another.")
    environment: Name | None = Field(None, description="Not Kimina's. Its clients name one in the URL.")
    infotree: str | None = Field(None, description="Not supported: anything but null is refused.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.infotree is not None:
            raise ValueError("leanref does not produce info trees; send infotree as null")
        if any(_SURROGATE.search(snippet.id) for snippet in self.snippets):
            raise ValueError("an id holds a lone surrogate")
        if len({snippet.id for snippet in self.snippets}) < len(self.snippets):
            raise ValueError("every snippet needs an id of its own")
        return self


class Receipt(BaseModel):
    """Not part of Kimina's API, whose client ignores it."""

    job: str
    verdict: str
    reason: str | None = None
    axioms: list[str]


class SnippetResult(BaseModel):
    id: str
    time: float = 0
    error: str | None = None
    response: dict[str, Any] | None = None
    diagnostics: dict[str, float] | None = None
    leanref: Receipt | None = None


class CheckResponse(BaseModel):
    results: list[SnippetResult]


def _span(place: Mapping[str, Any]) -> dict[str, Any]:
    start = {"line": place.get("line") or 1, "column": place.get("column") or 0}
    end = {"line": place.get("end_line"), "column": place.get("end_column")}
    return {"pos": start, "endPos": start if None in end.values() else end}


def _response(item: Mapping[str, Any]) -> dict[str, Any]:
    messages = [
        {"severity": _SEVERITIES.get(one["severity"], "info"), **_span(one), "data": one["message"].strip()}
        for one in item["diagnostics"]
    ]
    sorries = [{**_span(one), "goal": (one.get("goal") or "").strip()} for one in item.get("sorries") or ()]
    if item["reason"] == "sorry":
        # The client looks at errors first, and would class our own message about the sorry as one.
        messages = [{**one, "severity": "warning"} if one["severity"] == "error" else one for one in messages]
        sorries = sorries or [{"pos": _START, "endPos": _START, "goal": ""}]
    elif item["verdict"] != "passed" and not any(one["severity"] == "error" for one in messages):
        messages.append({"severity": "error", "pos": _START, "data": f"leanref refused it: {item['reason']}"})
    return {"env": 0} | {name: some for name, some in (("messages", messages), ("sorries", sorries)) if some}


def to_kimina(name: str, item: Mapping[str, Any], job_id: str, timeout: float, debug: bool) -> SnippetResult:
    receipt = Receipt(
        job=job_id, verdict=item["verdict"], reason=item["reason"], axioms=item.get("axioms") or []
    )
    result = SnippetResult(id=name, time=item.get("seconds") or 0, leanref=receipt)
    if item["reason"] == "timeout":
        result.time, result.error = timeout, f"Lean REPL command timed out in {timeout} seconds"
    elif item["verdict"] == "limit":
        result.error = f"the snippet reached its limit on {item['reason']}"
    elif item["reason"] in ("environment", "toolchain"):
        result.error = f"no verdict: {item['diagnostics'][-1]['message']}"
    elif item["verdict"] == "error":
        result.error = f"no verdict, through a fault of the service; see job {job_id}"
    else:
        result.response = _response(item)
    if debug:
        result.diagnostics = {"memory_max": (item.get("peak_memory_mb") or 0) * MIB}
    return result


def _read(body: bytes) -> CheckRequest:
    try:
        document = read_json(body, "request")
    except InputError as error:
        # A model's output can end in half a character, which must fail only its own snippet.
        if not all("lone surrogate" in problem.message for problem in error.problems):
            raise
        text = decode(body, "request").strip()
        document = Document(json.JSONDecoder().raw_decode(text)[0], "request", text)
    return document.parse(CheckRequest)


def _refusal(snippet: Snippet, service: Service) -> str | None:
    if _SURROGATE.search(snippet.code):
        return "the snippet holds a lone surrogate, which is half of a character"
    if len(snippet.code.encode()) > (limit := service.settings.max_lean_file_mb) * MIB:
        return f"the snippet is larger than the limit of {limit} MiB"
    return None


def _submit(service: Service, asked: CheckRequest, timeout: float, principal: Principal) -> JobRecord | None:
    # Positions serve as ids, since Kimina's may be any text.
    snippets = [
        {"id": str(index), "source": snippet.code}
        for index, snippet in enumerate(asked.snippets)
        if not _refusal(snippet, service)
    ]
    if not snippets:
        return None
    body = {"kind": "grade-lean", "snippets": snippets, "timeout": timeout}
    body |= {"environment": asked.environment, "whole_mathlib": True}
    options = Options(priority=0, labels={"via": "kimina"}, no_cache=not asked.reuse)
    return service.submit(kind_named("grade-lean").request.model_validate(body), options, principal)


def _results(
    service: Service,
    asked: CheckRequest,
    timeout: float,
    job: JobRecord | None,
    principal: Principal,
    cause: str | None,
) -> CheckResponse:
    items: dict[str, Any] = {}
    otherwise = f"no verdict: {cause or f'job {job.id} is {job.state}'}" if job else None
    if job and job.state == State.COMPLETED:
        items = {item["id"]: item for item in result_document(service.store, job, principal)["items"]}
    return CheckResponse(
        results=[
            to_kimina(snippet.id, items[str(index)], job.id, timeout, asked.debug)
            if job and str(index) in items
            else SnippetResult(id=snippet.id, error=_refusal(snippet, service) or otherwise)
            for index, snippet in enumerate(asked.snippets)
        ]
    )


async def _check(
    request: Request, service: Service, principal: Principal, asked: CheckRequest
) -> CheckResponse:
    timeout = float(min(asked.timeout or float("inf"), service.settings.submission_timeout))
    job = cause = None
    try:
        job = await run_in_threadpool(_submit, service, asked, timeout, principal)
    except UnknownEnvironment as error:
        # The client would try a refused request again, and then drop the reason.
        results = [SnippetResult(id=snippet.id, error=f"no verdict: {error}") for snippet in asked.snippets]
        return CheckResponse(results=results)
    while job and not job.finished:
        if cause or service.changes.closed or await request.is_disconnected():  # Nobody will read its result.
            job = await run_in_threadpool(service.cancel, job, principal)
        else:
            read = partial(run_in_threadpool, service.job, job.id)
            job = await service.changes.wait(job.id, 2, read, lambda now: now.finished)
            if job.state == State.QUEUED:
                cause = missing_from_workers(job, await run_in_threadpool(service.store.workers.live))
    if service.changes.closed and job and job.state == State.CANCELLED:
        raise Refusal(503, "the service is stopping; try again")
    return await run_in_threadpool(_results, service, asked, timeout, job, principal, cause)


@router.post("/api/check/", include_in_schema=False, response_model_exclude_none=True)
@router.post("/api/check", response_model_exclude_none=True, openapi_extra=json_body("CheckRequest"))
async def check_snippets(
    request: Request, service: Services, principal: Submitter, body: Body
) -> CheckResponse:
    """Checks untrusted snippets, and answers once all have their verdicts."""
    return await _check(request, service, principal, await run_in_threadpool(_read, body))


@router.post(
    "/environments/{name}/api/check",
    response_model_exclude_none=True,
    openapi_extra=json_body("CheckRequest"),
)
async def check_snippets_in(
    name: Annotated[str, Path(pattern=ENVIRONMENT_NAME)],
    request: Request,
    service: Services,
    principal: Submitter,
    body: Body,
) -> CheckResponse:
    """The same in a named environment, for clients that can set only their base URL."""
    asked = await run_in_threadpool(_read, body)
    return await _check(request, service, principal, asked.model_copy(update={"environment": name}))


@router.get("/environments/{name}/health", include_in_schema=False)
@router.get("/health/", include_in_schema=False)
@router.get("/health")
async def kimina_health() -> dict[str, str]:
    return {"status": "ok"}
