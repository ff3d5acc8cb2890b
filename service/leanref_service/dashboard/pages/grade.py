"""The grading page: frozen runs, one run's responses, marking, attesting and scoring."""

from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import JSONResponse

from leanref.errors import InputError
from leanref.files.hashing import pretty
from leanref.files.tree import Tree
from leanref.jobs.kinds.prose_score import ProseScoreRequest
from leanref.jobs.stored import load_result
from leanref.prose.frozen import FrozenRun, load_frozen
from leanref.store import Store
from leanref.store.jobs import JobFilter
from leanref.store.records import JobRecord, State
from leanref.store.tokens import Scope
from leanref.wire import Options
from leanref_service.dashboard.grading import MAX_REASON, Grading, Role, Standing, Task
from leanref_service.dashboard.rendering import download, see
from leanref_service.dashboard.visit import Form, Visit, Visitor, texts, wants_json
from leanref_service.problems import Refusal, status_of
from leanref_service.service import Service

router = APIRouter(prefix="/grading")

_FROZEN = JobFilter(states=[State.COMPLETED], kind="prose-freeze")


def _frozen_runs(store: Store) -> dict[str | None, JobRecord]:
    """The first job to freeze each run, by its hash, so that a run sent twice still has one panel."""
    jobs: list[JobRecord] = []
    while page := store.jobs.page(_FROZEN, limit=1000, cursor=jobs[-1].seq if jobs else None):
        jobs += page
    return {
        job.result_sha256: job
        for job in sorted(jobs, key=lambda job: (job.finished_at, job.seq), reverse=True)
    }


# Opening a run checks every hash in it, which is too much for each mark.
@lru_cache(maxsize=8)
def _open(service: Service, job_id: str) -> tuple[str, FrozenRun]:
    job = service.job(job_id)
    if (job.kind, job.state) != (_FROZEN.kind, State.COMPLETED):
        raise Refusal(404, "that job is not a frozen prose run")
    first = _frozen_runs(service.store)[job.result_sha256]
    return first.id, load_frozen(load_result(first, service.store.objects).files)


def _grading(visit: Visitor, job_id: str) -> Grading:
    visit.principal.require(Scope.GRADE)
    return Grading(visit.store, *_open(visit.service, job_id), visit.principal.id)


Work = Annotated[Grading, Depends(_grading)]


def _address(work: Grading) -> str:
    return f"/ui/grading/{work.job_id}"


@router.get("")
def list_runs(visit: Visitor) -> Response:
    visit.principal.require(Scope.GRADE)
    page = visit.page_of(list(_frozen_runs(visit.store).values()))
    runs = [(job, Standing.of(visit.store.drafts.of_job(job.id), visit.principal.id)) for job in page.rows]
    return visit.render("grading/runs.html", runs=runs, page=page)


def _score_job(visit: Visit, standing: Standing) -> str | None:
    """The job that has the run's report or will have it. One that was cancelled or errored does not count."""
    job = visit.store.jobs.get(standing.score_job) if standing.score_job else None
    return job.id if job and job.state not in (State.CANCELLED, State.ERRORED) else None


def _run_page(visit: Visit, work: Grading, refused: InputError | None = None, name: str = "") -> Response:
    standing = work.standing()
    tasks = work.tasks(standing, standing.role) if standing.role else []
    disputes = work.tasks(standing, "resolver") if len(standing.worksheets) == 2 else []
    return visit.render(
        "grading/run.html",
        status_of(refused) if refused else 200,
        job_id=work.job_id,
        run=work.run,
        standing=standing,
        score_job=_score_job(visit, standing),
        tasks=tasks,
        unmarked=[task for task in tasks if not task.complete],
        disputed=sum(len(task.criteria) for task in disputes),
        problems=refused.problems if refused else [],
        name=name,
    )


@router.get("/{job_id}")
def show_run(visit: Visitor, work: Work) -> Response:
    return _run_page(visit, work)


def _find(work: Grading, standing: Standing, role: Role, number: int) -> tuple[list[Task], Task, str]:
    """All tasks, the one with this number, and where to go after it."""
    tasks = work.tasks(standing, role)
    if not (rest := [task for task in tasks if task.number >= number]) or rest[0].number != number:
        raise Refusal(404, "this run has no such response for you to mark")
    return tasks, rest[0], f"{_address(work)}/tasks/{rest[1].number}" if rest[1:] else _address(work)


@router.get("/{job_id}/tasks/{number}")
def show_task(visit: Visitor, work: Work, number: int) -> Response:
    standing = work.standing()
    if standing.role is None:
        return see(_address(work))
    tasks, task, following = _find(work, standing, standing.role, number)
    return visit.render(
        "grading/task.html",
        job_id=work.job_id,
        run=work.run,
        role=standing.role,
        tasks=tasks,
        task=task,
        core=work.run.cores[task.id],
        response=work.run.responses[task.id],
        next=following,
        max_reason=MAX_REASON,
    )


@router.post("/{job_id}/tasks/{number}")
def save_marks(visit: Visitor, work: Work, form: Form, number: int, role: Role) -> Response:
    standing = work.standing()
    _, task, following = _find(work, standing, standing.require(role), number)
    work.mark(role, task, texts(form))
    if not wants_json(visit.request):
        return see(following)
    _, task, _ = _find(work, work.standing(), role, number)
    return JSONResponse({"marked": task.marked, "complete": task.complete})


def _score(visit: Visit, work: Grading) -> Response:
    """Queues the score of a closed run, unless that is done."""
    standing = work.standing()
    if not standing.closed:
        return see(_address(work))
    if not (score_job := _score_job(visit, standing)):
        service, principal = visit.service, visit.principal
        packet = Tree(service.job(work.job_id).files or {}, visit.store.objects).save()
        sheets = service.upload([pretty(sheet) for sheet in standing.sheets], principal)
        fields = dict(zip(("adjudication", "second_adjudication", "resolution"), sheets, strict=False))
        request = ProseScoreRequest.model_validate({"packet": packet, **fields})
        key = f"score {work.job_id} after {standing.score_job}"
        score_job = service.submit(request, Options(), principal, key).id
        work.note_score_job(score_job)
    return see(f"/ui/jobs/{score_job}")


@router.post("/{job_id}/finish")
def finish(visit: Visitor, work: Work, form: Form) -> Response:
    fields = texts(form)
    name = fields.get("name", "").strip()
    try:
        if not fields.get("attest"):
            raise InputError("finishing needs your attestation")
        work.finish(fields.get("role", ""), name)
    except InputError as error:
        return _run_page(visit, work, error, name)
    return _score(visit, work)


@router.post("/{job_id}/score")
def score(visit: Visitor, work: Work) -> Response:
    if not work.standing().closed:
        try:
            work.close_alone()
        except InputError as error:
            return _run_page(visit, work, error)
    return _score(visit, work)


@router.post("/{job_id}/discard")
def discard(work: Work) -> Response:
    work.discard()
    return see(_address(work))


@router.get("/{job_id}/sheet")
def download_sheet(work: Work) -> Response:
    sheet = work.sheet(work.standing())
    return download(pretty(sheet), "resolution.json" if "resolver_id" in sheet else "worksheet.json")
