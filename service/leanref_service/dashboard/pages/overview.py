"""The service as a whole: its figures, jobs, batches and workers."""

from dataclasses import dataclass, replace

from fastapi import APIRouter, Response

from leanref.errors import InputError
from leanref.jobs.kinds import ALL_NAMES
from leanref.store.batches import BatchRecord
from leanref.store.jobs import JobFilter
from leanref_service.dashboard.chart import stacked
from leanref_service.dashboard.describing import descriptions_for
from leanref_service.dashboard.labels import read_labels, write_labels
from leanref_service.dashboard.rendering import see
from leanref_service.dashboard.visit import PAGE_SIZE, Visit, Visitor
from leanref_service.documents import environment_documents

router = APIRouter()

_MOST_LABELS = 8
_JOBS_NAMED = 3
# A run of episodes makes thousands of these, so they are listed only when they are asked for.
_STEP = "episode-step"


@dataclass(frozen=True)
class ChartSpan:
    """A stretch of time in the charts, and the words on their axes."""

    periods: int
    seconds: int
    step: str
    start: str
    middle: str


_SPANS = {
    "hour": ChartSpan(30, 120, "2 minutes", "1 h", "30 min"),
    "day": ChartSpan(24, 3600, "hour", "24 h", "12 h"),
    "week": ChartSpan(28, 21_600, "6 hours", "7 d", "3½ d"),
}


@router.get("/")
def overview(visit: Visitor) -> Response:
    store = visit.store
    span = visit.query("span") if visit.query("span") in _SPANS else "hour"
    history = store.statistics.history(_SPANS[span].periods, _SPANS[span].seconds)
    jobs = store.jobs.page(JobFilter(without_kind=_STEP), limit=8)
    return visit.render(
        "overview.html",
        counts=store.jobs.counts(JobFilter()),
        depth=store.statistics.depth(),
        workers=store.workers.live(),
        jobs=jobs,
        sent=descriptions_for(visit.principal, visit.service, jobs),
        span=span,
        spans=_SPANS,
        verdicts=stacked([(period.start, period.verdicts) for period in history]),
        ended=stacked([(period.start, {"info": period.jobs}) for period in history]),
    )


def _labels(visit: Visit) -> list[tuple[str, str]]:
    pairs = list(dict.fromkeys(pair for text in visit.queries("label") for pair in read_labels(text)))
    if len(pairs) > _MOST_LABELS:
        raise InputError(f"at most {_MOST_LABELS} labels can be asked for at once")
    return pairs


def _job_list(visit: Visit, batch: BatchRecord | None) -> Response:
    try:
        labels, problems = _labels(visit), []
    except InputError as error:
        labels, problems = [], error.problems
    where = JobFilter((), visit.query("kind") or None, batch.id if batch else None, labels)
    hides_steps = not (where.kind or "episodes" in dict(labels))
    if hides_steps and visit.store.jobs.page(JobFilter(kind=_STEP), limit=1):
        where = replace(where, without_kind=_STEP)
    in_state = replace(where, states=[visit.query("state")]) if visit.query("state") else where
    jobs = visit.store.jobs.page(in_state, limit=PAGE_SIZE + 1, cursor=visit.number("before"))
    return visit.render(
        "jobs.html",
        batch=batch,
        may_cancel=batch and visit.principal.controls(batch.owner),
        kinds=ALL_NAMES,
        hidden_kind=not batch and where.without_kind,
        counts=visit.store.jobs.counts(where),
        jobs=jobs[:PAGE_SIZE],
        sent=descriptions_for(visit.principal, visit.service, jobs[:PAGE_SIZE]),
        labels=" ".join(visit.queries("label")) if problems else write_labels(labels),
        problems=problems,
        cursor=jobs[-2].seq if len(jobs) > PAGE_SIZE else None,
    )


@router.get("/jobs")
def list_jobs(visit: Visitor) -> Response:
    return _job_list(visit, None)


@router.get("/batches")
def list_batches(visit: Visitor) -> Response:
    batches = visit.store.batches.page(limit=PAGE_SIZE + 1, cursor=visit.number("before"))
    cursor = batches[-2].seq if len(batches) > PAGE_SIZE else None
    first = {
        batch.id: visit.store.jobs.page(JobFilter(batch_id=batch.id), limit=_JOBS_NAMED, oldest_first=True)
        for batch in batches[:PAGE_SIZE]
    }
    sent = descriptions_for(visit.principal, visit.service, [job for jobs in first.values() for job in jobs])
    return visit.render("batches.html", batches=batches[:PAGE_SIZE], first=first, sent=sent, cursor=cursor)


@router.get("/batches/{batch_id}")
def show_batch(visit: Visitor, batch_id: str) -> Response:
    return _job_list(visit, visit.service.batch(batch_id))


@router.post("/batches/{batch_id}/cancel")
def cancel_batch(visit: Visitor, batch_id: str) -> Response:
    visit.service.cancel_batch(visit.service.batch(batch_id), visit.principal)
    return see(f"/ui/batches/{batch_id}")


@router.get("/workers")
def list_workers(visit: Visitor) -> Response:
    return visit.render(
        "workers.html",
        workers=visit.store.workers.live(),
        environments=environment_documents(visit.store, visit.service.settings.environment),
        depth=visit.store.statistics.depth(),
    )
