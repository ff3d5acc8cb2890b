"""Kimina Lean Server's routes, as a thin adapter over `grade-lean` snippets and pairs.

Its client calls a snippet `valid` unless the reply has an `error`, an error message or a sorry. So every
verdict but `passed` must carry one of those.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import AfterValidator, BaseModel, Field, model_validator
from starlette.concurrency import run_in_threadpool

from leanref.errors import InputError
from leanref.files.reading import Document, decode, read_json
from leanref.jobs.kinds import kind_named
from leanref.lean.project.named import Name, UnknownEnvironment
from leanref.limits import MIB
from leanref.patterns import ENVIRONMENT_NAME
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.records import JobRecord, State
from leanref.store.workers import missing_from_workers
from leanref.wire import Options
from leanref_service.access import Principal
from leanref_service.documents import result_document
from leanref_service.intake import Intake
from leanref_service.large import Received
from leanref_service.problems import Refusal
from leanref_service.routes.common import LargeBody, Services, Submitter, json_body
from leanref_service.service import Service

router = APIRouter(tags=["kimina"])

_SEVERITIES = {"error": "error", "warning": "warning"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_START = {"line": 1, "column": 0}
# The older client, and Hilbert's, know a sorry only by the words that Lean once had for it.
_OLD_SORRY_WARNING = {"severity": "warning", "pos": _START, "data": "declaration uses 'sorry'"}

InEnvironment = Annotated[str, Path(pattern=ENVIRONMENT_NAME)]
Target = Annotated[
    str | None,
    Field(description="Added by leanref: a file whose `sorry`s are the holes that the code has to fill."),
]
Seconds = Annotated[
    float,
    Field(
        ge=0, description="Seconds for each snippet. 0, or more than the service's limit, means that limit."
    ),
]
NamedEnvironment = Annotated[
    Name | None,
    Field(description="Added by leanref: a named environment. Kimina's client names one in its URL."),
]


def _whole_characters(name: str) -> str:
    if _SURROGATE.search(name):
        raise ValueError("an id holds a lone surrogate")
    return name


InfoTree = Annotated[str | None, Field(description="Ignored: no reply has an info tree.")]
Id = Annotated[str, AfterValidator(_whole_characters)]


class Snippet(BaseModel):
    id: Id
    code: str
    target: Target = None


class CheckRequest(BaseModel):
    # A request in the wrong shape has the same mistakes in every snippet, so only the first is described.
    snippets: list[Snippet] = Field(
        min_length=1,
        fail_fast=True,
        description="The texts to check, each with an `id`, its `code` and perhaps a `target`.",
    )
    timeout: Seconds = 30
    debug: bool = Field(False, description="Adds `diagnostics`.")
    reuse: bool = Field(True, description="False recomputes the verdicts. No snippet ever sees another.")
    environment: NamedEnvironment = None
    infotree: InfoTree = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({snippet.id for snippet in self.snippets}) < len(self.snippets):
            raise ValueError("every snippet needs an id of its own")
        return self


class Code(BaseModel):
    custom_id: Id | int
    proof: str | None = None
    code: str | None = Field(None, description="Used if there is no `proof`.")
    target: Target = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.proof is None and self.code is None:
            raise ValueError("needs `proof` or `code`")
        return self


class VerifyRequest(BaseModel):
    codes: list[Code] = Field(
        fail_fast=True,
        description="The texts to check, each with a `custom_id`, which may repeat, its `proof` or `code`, "
        "and perhaps a `target`.",
    )
    timeout: Seconds = 300
    disable_cache: bool = Field(False, description="True recomputes the verdicts.")
    environment: NamedEnvironment = None
    infotree_type: InfoTree = None

    def as_check(self) -> CheckRequest:
        """The same request in the newer shape. It is not validated again, since its ids may repeat."""
        snippets = [
            Snippet(id=str(one.custom_id), code=one.proof or one.code or "", target=one.target)
            for one in self.codes
        ]
        return CheckRequest.model_construct(
            snippets=snippets,
            timeout=self.timeout,
            reuse=not self.disable_cache,
            environment=self.environment,
        )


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


class CodeResult(BaseModel):
    custom_id: str
    error: str | None = None
    response: dict[str, Any] | None = None
    leanref: Receipt | None = None


class VerifyResponse(BaseModel):
    results: list[CodeResult]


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
        messages.append(_OLD_SORRY_WARNING)
        sorries = sorries or [{"pos": _START, "endPos": _START, "goal": ""}]
    elif item["verdict"] == "passed":
        sorries = []  # With a target, a lemma that the proof does not use may have one.
    elif not any(one["severity"] == "error" for one in messages):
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
    elif item["reason"] in ("environment", "toolchain", "target-limit"):
        result.error = f"no verdict: {item['diagnostics'][-1]['message']}"
    elif item["reason"] == "invalid-target":
        causes = (one["message"] for one in item["diagnostics"] if one["severity"] == "error")
        result.error = f"no verdict, since the target is invalid: {next(causes, 'see the job')}"
    elif item["verdict"] == "error":
        result.error = f"no verdict, through a fault of the service; see job {job_id}"
    else:
        result.response = _response(item)
    if debug:
        result.diagnostics = {"memory_max": (item.get("peak_memory_mb") or 0) * MIB}
    return result


def _to_older(result: SnippetResult) -> CodeResult:
    response = result.response and {**result.response, "time": result.time}
    return CodeResult(custom_id=result.id, error=result.error, response=response, leanref=result.leanref)


def _read(body: bytes, is_older: bool) -> CheckRequest:
    try:
        document = read_json(body, "request")
    except InputError as error:
        # A model's output can end in half a character, which must fail only its own snippet.
        if not all("lone surrogate" in problem.message for problem in error.problems):
            raise
        text = decode(body, "request").strip()
        document = Document(json.JSONDecoder().raw_decode(text)[0], "request", text)
    return document.parse(VerifyRequest).as_check() if is_older else document.parse(CheckRequest)


def _refusal(snippet: Snippet, settings: Settings) -> str | None:
    for name, text in (("snippet", snippet.code), ("target", snippet.target or "")):
        if _SURROGATE.search(text):
            return f"the {name} holds a lone surrogate, which is half of a character"
        if len(text.encode()) > (limit := settings.max_lean_file_mb) * MIB:
            return f"the {name} is larger than the limit of {limit} MiB"
    return None


@dataclass
class _Accepted:
    """What the reply needs of a request. It holds none of the snippets' text."""

    # One for each snippet, with an error if that snippet was refused.
    results: list[SnippetResult]
    jobs: list[JobRecord]
    timeout: float
    debug: bool


def _accept(intake: Intake, body: Received, is_older: bool, environment: str | None) -> _Accepted:
    """Queues a job for the snippets that have a target, and one for those that have none."""
    asked = _read(intake.json_content(body), is_older)
    timeout = float(min(asked.timeout or float("inf"), intake.settings.submission_timeout))
    results = [SnippetResult(id=one.id, error=_refusal(one, intake.settings)) for one in asked.snippets]
    snippets, pairs = [], []
    for index, snippet in enumerate(asked.snippets):
        if results[index].error:
            continue
        # Positions serve as ids, since Kimina's may be any text.
        file = {"id": str(index), "source": snippet.code}
        if snippet.target is None:
            snippets.append(file)
        else:
            pairs.append({**file, "target": snippet.target})
    forms: list[dict[str, Any]] = [{"snippets": snippets, "whole_mathlib": True}] if snippets else []
    forms += [{"pairs": pairs}] if pairs else []
    shared = {"kind": "grade-lean", "timeout": timeout, "environment": environment or asked.environment}
    requests = [kind_named("grade-lean").request.model_validate(shared | form) for form in forms]
    options = Options(priority=0, labels={"via": "kimina"}, no_cache=not asked.reuse)
    try:
        jobs = intake.submit_together(requests, options)
    except UnknownEnvironment as error:
        # The client would try a refused request again, and then drop the reason.
        results, jobs = [SnippetResult(id=one.id, error=f"no verdict: {error}") for one in results], []
    return _Accepted(results, jobs, timeout, asked.debug)


async def _ended(
    request: Request, service: Service, principal: Principal, job: JobRecord
) -> tuple[JobRecord, str | None]:
    """The job once it has ended, and why it was given up if no worker could take it."""
    cause = None
    while not job.finished:
        if cause or service.changes.closed or await request.is_disconnected():  # Nobody will read its result.
            job = await run_in_threadpool(service.cancel, job, principal)
        else:
            read = partial(run_in_threadpool, service.job, job.id)
            job = await service.changes.wait(job.id, 2, read, lambda now: now.finished)
            if job.state == State.QUEUED:
                cause = missing_from_workers(job, await run_in_threadpool(service.store.workers.live))
    return job, cause


def _judged(store: Store, job: JobRecord, principal: Principal, asked: _Accepted) -> dict[int, SnippetResult]:
    """The results of a completed job, keyed by each snippet's position in the request."""
    items = {int(item["id"]): item for item in result_document(store, job, principal)["items"]}
    return {
        index: to_kimina(asked.results[index].id, item, job.id, asked.timeout, asked.debug)
        for index, item in items.items()
    }


def _results(
    service: Service, principal: Principal, asked: _Accepted, ended: Sequence[tuple[JobRecord, str | None]]
) -> list[SnippetResult]:
    found: dict[int, SnippetResult] = {}
    otherwise = None
    for job, cause in ended:
        if job.state == State.COMPLETED:
            found |= service.on_result(job, principal.id, _judged, principal, asked)
        else:
            otherwise = f"no verdict: {cause or f'job {job.id} is {job.state}'}"
    return [
        found.get(index) or SnippetResult(id=result.id, error=result.error or otherwise)
        for index, result in enumerate(asked.results)
    ]


async def _check(
    request: Request, service: Service, principal: Principal, body: Received, *, is_older: bool
) -> list[SnippetResult]:
    # Kimina's clients can set only their base URL, so it may name the environment.
    step = partial(_accept, body=body, is_older=is_older, environment=request.path_params.get("name"))
    asked = await run_in_threadpool(service.take_in, step, principal)
    await run_in_threadpool(service.announce, asked.jobs)
    ended = [await _ended(request, service, principal, job) for job in asked.jobs]
    if service.changes.closed and any(job.state == State.CANCELLED for job, _ in ended):
        raise Refusal(503, "the service is stopping; try again")
    return await run_in_threadpool(_results, service, principal, asked, ended)


@router.post("/api/check/", include_in_schema=False, response_model_exclude_none=True)
@router.post("/api/check", response_model_exclude_none=True, openapi_extra=json_body("CheckRequest"))
async def check_snippets(
    request: Request, service: Services, principal: Submitter, body: LargeBody
) -> CheckResponse:
    """Kimina's route: checks untrusted snippets, and answers once all have their verdicts."""
    return CheckResponse(results=await _check(request, service, principal, body, is_older=False))


@router.post(
    "/environments/{name}/api/check",
    response_model_exclude_none=True,
    openapi_extra=json_body("CheckRequest"),
)
async def check_snippets_in(
    name: InEnvironment, request: Request, service: Services, principal: Submitter, body: LargeBody
) -> CheckResponse:
    """Does what `/api/check` does in a named environment, for clients that can set only their base URL."""
    return await check_snippets(request, service, principal, body)


@router.post("/environments/{name}/verify", include_in_schema=False, response_model_exclude_none=True)
@router.post("/one_pass_verify_batch", include_in_schema=False, response_model_exclude_none=True)
@router.post("/verify", response_model_exclude_none=True, openapi_extra=json_body("VerifyRequest"))
async def verify_codes(
    request: Request, service: Services, principal: Submitter, body: LargeBody
) -> VerifyResponse:
    """Does what `/api/check` does, in the shapes of Kimina's older client. `/one_pass_verify_batch` is the
    same route.
    """
    results = await _check(request, service, principal, body, is_older=True)
    return VerifyResponse(results=list(map(_to_older, results)))


@router.get("/environments/{name}/health", include_in_schema=False)
@router.get("/health/", include_in_schema=False)
@router.get("/health")
async def kimina_health() -> dict[str, str]:
    """Answers the test of the connection that Kimina's client makes."""
    return {"status": "ok"}


@router.get("/", include_in_schema=False)
async def root(request: Request) -> Response:
    """Kimina's older client asks for JSON here before anything else. Everyone else wants the dashboard."""
    if request.headers.get("accept", "").startswith("application/json"):
        return JSONResponse(await kimina_health(), headers={"Vary": "Accept"})
    return RedirectResponse("/ui/", headers={"Vary": "Accept"})
