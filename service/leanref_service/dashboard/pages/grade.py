"""The grading page: frozen runs, one run's responses, marking, attesting and scoring."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import JSONResponse

from leanref.errors import Conflict, InputError
from leanref.files.hashing import pretty
from leanref.files.tree import Tree
from leanref.jobs.kinds.prose_score import ProseScoreRequest
from leanref.store.records import State
from leanref.store.tokens import LOCAL, Scope
from leanref.wire import Options
from leanref_service.dashboard import packaged
from leanref_service.dashboard.frozen_runs import frozen_runs, open_run
from leanref_service.dashboard.graders import Graders
from leanref_service.dashboard.grading import MAX_REASON, GradingSession, Outdated, TaskToMark, fingerprint
from leanref_service.dashboard.rendering import download, see
from leanref_service.dashboard.standing import GradingProgress, Role
from leanref_service.dashboard.visit import Form, Visit, Visitor, wants_json
from leanref_service.dashboard.written import Writer
from leanref_service.problems import Refusal, status_of

router = APIRouter(prefix="/grading")
router.include_router(packaged.router)

_UNCACHED = {"Cache-Control": "no-store"}


def _grading(visit: Visitor, job_id: str, owner: str | None = None) -> GradingSession:
    """The grading session for a request.

    A page names the `owner` that it was made for, since all tabs share one sign-in and another tab may change
    it.
    """
    graders, me = Graders(visit.store), visit.principal.id
    if owner == LOCAL != me:
        raise Conflict(
            "this page was opened before the service had tokens; "
            "open the run again in another tab, where you can take over the marks that were saved"
        )
    if owner not in (None, me, *graders.replaced_by(me)):
        raise Conflict(
            f"this browser is now signed in as {visit.principal.name}, and the page is another grader’s; "
            "sign in again with your own token, in another tab"
        )
    visit.principal.require(Scope.GRADE)
    work = GradingSession(visit.store, *open_run(visit.service, job_id), me, graders)
    graders.inherit(work.job_id, me)
    return work


Work = Annotated[GradingSession, Depends(_grading)]


def _address(work: GradingSession) -> str:
    return f"/ui/grading/{work.job_id}"


@router.get("")
def list_runs(visit: Visitor) -> Response:
    visit.principal.require(Scope.GRADE)
    page = visit.page_of(list(frozen_runs(visit.store).values()))
    graders = Graders(visit.store)
    for job in page.rows:
        graders.inherit(job.id, visit.principal.id)
    runs = [
        (job, GradingProgress.of(visit.store.drafts.of_job(job.id), visit.principal.id)) for job in page.rows
    ]
    return visit.render("grading/runs.html", runs=runs, page=page)


def _score_job(visit: Visit, standing: GradingProgress) -> str | None:
    """The job that has the run's report or will have it. One that was cancelled or errored does not count."""
    job = visit.store.jobs.get(standing.score_job) if standing.score_job else None
    return job.id if job and job.state not in (State.CANCELLED, State.ERRORED) else None


def _run_page(
    visit: Visit, work: GradingSession, refused: InputError | None = None, name: str = ""
) -> Response:
    standing = work.standing()
    tasks = work.tasks(standing, standing.role) if standing.role else []
    disputes = work.tasks(standing, "resolver") if len(standing.worksheets) == 2 else []
    return visit.render(
        "grading/run.html",
        status_of(refused) if refused else 200,
        work=work,
        standing=standing,
        written=Writer(),
        rivals=list(map(work.graders.name, standing.rivals)),
        has_local=LOCAL in standing.others,
        has_earlier=not set(standing.others).isdisjoint(work.graders.replaced_by(work.owner)),
        revoked=[work.graders.name(who) for who in standing.others if who in work.graders.gone - {LOCAL}],
        overtaken={role: work.tasks(standing, role) for role in standing.overtaken},
        shown=fingerprint(tasks),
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


def _find(
    work: GradingSession, standing: GradingProgress, role: Role, number: int
) -> tuple[list[TaskToMark], TaskToMark, str]:
    """All tasks, the one with this number, and where to go after it."""
    tasks = work.tasks(standing, role)
    if not (rest := [task for task in tasks if task.number >= number]) or rest[0].number != number:
        raise Refusal(404, "this run has no such response for you to mark")
    return tasks, rest[0], f"{_address(work)}/tasks/{rest[1].number}" if rest[1:] else _address(work)


def _task_page(
    visit: Visit,
    work: GradingSession,
    standing: GradingProgress,
    role: Role,
    number: int,
    refused: dict[str, str] | None,
) -> Response:
    """A task's page, with its stored marks. After an outdated save, it also has the `refused` fields."""
    tasks, task, following = _find(work, standing, role, number)
    status = 200 if refused is None else 409
    if wants_json(visit.request):
        kept = {"revision": task.revision, "fields": task.fields}
        return JSONResponse({**kept, "marked": task.marked, "complete": task.complete}, status, _UNCACHED)
    return visit.render(
        "grading/task.html",
        status,
        work=work,
        written=Writer(),
        role=role,
        tasks=tasks,
        task=task,
        fields=task.fields | {name: text.replace("\r\n", "\n") for name, text in (refused or {}).items()},
        next=following,
        max_reason=MAX_REASON,
    )


@router.get("/{job_id}/tasks/{number}")
def show_task(visit: Visitor, work: Work, number: int, role: Role | None = None) -> Response:
    standing = work.standing()
    if not (role := standing.require(role) if role else standing.role):
        return see(_address(work))
    return _task_page(visit, work, standing, role, number, None)


@router.post("/{job_id}/tasks/{number}")
def save_marks(visit: Visitor, work: Work, fields: Form, number: int, role: Role) -> Response:
    standing = work.standing()
    _, task, following = _find(work, standing, standing.require(role), number)
    try:
        standing = work.mark(role, task, fields)
    except Outdated:
        return _task_page(visit, work, work.standing(), role, number, fields)
    return (
        _task_page(visit, work, standing, role, number, None) if wants_json(visit.request) else see(following)
    )


def _score(visit: Visit, work: GradingSession) -> Response:
    """Queues the job that scores a closed run, unless that is already done, and redirects to it."""
    standing = work.standing()
    if not standing.closed:
        return see(_address(work))
    if not (score_job := _score_job(visit, standing)):
        service, principal = visit.service, visit.principal
        packet = Tree(service.job(work.job_id).files or {}, visit.store.objects).save()
        sheets = visit.store.objects.upload(map(pretty, standing.sheets), principal.id)
        fields = dict(zip(("adjudication", "second_adjudication", "resolution"), sheets, strict=False))
        request = ProseScoreRequest.model_validate({"packet": packet, **fields})
        key = f"score {work.job_id} after {standing.score_job}"
        score_job = service.submit(request, Options(), principal, key).id
        work.note_score_job(score_job)
    return see(f"/ui/jobs/{score_job}")


@router.post("/{job_id}/finish")
def finish(visit: Visitor, work: Work, fields: Form) -> Response:
    name = fields.get("name", "").strip()
    try:
        if not fields.get("attest"):
            raise InputError("finishing needs your attestation")
        work.finish(fields.get("role", ""), name, fields.get("shown"))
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


@router.post("/{job_id}/take-over")
def take_over(work: Work) -> Response:
    """Gives this token the marks that were made before the service had tokens, which name no grader."""
    work.graders.take(work.job_id, work.owner, [LOCAL])
    return see(_address(work))


@router.post("/{job_id}/discard")
def discard(work: Work, role: Role | None = None) -> Response:
    work.discard(role)
    return see(_address(work))


@router.get("/{job_id}/sheet")
def download_sheet(work: Work, role: Role | None = None) -> Response:
    """The finished sheet, or else the present draft. With `role`, a draft that others finished ahead of."""
    standing = work.standing()
    if role and role in standing.overtaken:
        sheet = work.draft_sheet(standing, role)
    else:
        sheet = standing.mine.sheet or work.draft_sheet(standing, standing.role or "grader")
    return download(pretty(sheet), "resolution.json" if "resolver_id" in sheet else "worksheet.json")
