"""Turns stored records into the API's documents, leaving out what the asking token may not see."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

from leanref import wire
from leanref.jobs.kind import Outcome
from leanref.jobs.stored import load_result
from leanref.jobs.view import item_view, view
from leanref.lean.project.dependencies import environment_name, read_manifest
from leanref.lean.project.installs import tag_of
from leanref.store import Store
from leanref.store.batches import BatchRecord
from leanref.store.records import VERDICT_COLUMNS, JobRecord, Lane, State
from leanref.store.waiting import reasons_for_waiting
from leanref.store.workers import WorkerRecord
from leanref_service.access import Principal
from leanref_service.problems import Refusal

_PUBLIC_ITEM_FIELDS = ("id", "verdict", "reason", "axioms", "cached")


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _progress(columns: Mapping[str, int]) -> wire.Progress:
    verdicts = {verdict: columns[column] for verdict, column in VERDICT_COLUMNS.items()}
    return wire.Progress(total=columns["total"], done=columns["done"], cached=columns["cached"], **verdicts)


def _job(job: JobRecord, principal: Principal, waiting_for: str | None) -> wire.Job:
    fields = {**vars(job), "progress": _progress(vars(job)), "bad_input": bool(job.bad_input)}
    fields["waiting_for"] = waiting_for
    if job.bad_input and not principal.sees_details(job):  # The message may quote a catalog.
        fields["error"] = "its input was refused; the scope `upload` or `grade` shows why"
    return wire.Job.model_validate(fields)


def job_documents(store: Store, jobs: Sequence[JobRecord], principal: Principal) -> list[wire.Job]:
    unfinished = [job for job in jobs if not job.finished]
    reasons = reasons_for_waiting(store.database, unfinished, store.workers.live()) if unfinished else {}
    return [_job(job, principal, reasons.get(job.id)) for job in jobs]


def batch_document(batch: BatchRecord) -> wire.Batch:
    total = sum(batch.counts.values())
    unfinished = batch.counts[State.QUEUED] + batch.counts[State.RUNNING]
    return wire.Batch(
        id=batch.id,
        state="completed"
        if not unfinished
        else "queued"
        if batch.counts[State.QUEUED] == total
        else "running",
        total=total,
        counts=wire.Counts(**batch.counts),
        progress=_progress(batch.totals),
        created_at=_time(batch.created_at),
    )


def worker_document(worker: WorkerRecord) -> wire.Worker:
    return wire.Worker.model_validate(vars(worker))


def environment_documents(store: Store, default: str | None) -> list[wire.Environment]:
    workers = [worker for worker in store.workers.live() if not (worker.draining or worker.problem)]
    documents = []
    for name, named in store.environments.all().items():
        project = named.project
        needs = tag_of(project.toolchain), environment_name(project)
        documents.append(
            wire.Environment(
                name=name,
                default=name == default,
                toolchain=project.toolchain,
                packages={package.name: package.rev for package in read_manifest(project.files).packages},
                libraries=named.libraries,
                workers=[worker.id for worker in workers if worker.has(*needs)],
            )
        )
    return documents


def require_result(job: JobRecord) -> None:
    if job.state != State.COMPLETED:
        raise Refusal(409, f"job {job.id} is {job.state}, so it has no result")


def result_document(store: Store, job: JobRecord, principal: Principal) -> dict[str, Any]:
    """The whole result, or only what holds no gold answer, marked `redacted`."""
    require_result(job)
    if principal.sees_details(job):
        return view(load_result(job, store.objects))
    public: dict[str, Any] = {"result_sha256": job.result_sha256, "summary": job.summary, "redacted": True}
    if job.lane == Lane.LEAN:
        items = view(load_result(job, store.objects)).get("items", [])
        public["items"] = list(map(public_item, items))
    return public


def result_json(store: Store, job: JobRecord, principal: Principal) -> bytes:
    return to_json(result_document(store, job, principal))


def public_item(item: Mapping[str, Any]) -> dict[str, Any]:
    return {name: item.get(name) for name in _PUBLIC_ITEM_FIELDS}


def item_page(store: Store, job: JobRecord, principal: Principal, skip: int, limit: int) -> wire.ItemPage:
    """The items that finished after the first `skip`. A job without Lean has no items to list."""
    items = []
    if job.lane == Lane.LEAN and skip < job.done:
        items = [item_view(Outcome(**outcome)) for outcome in store.outcomes.page(job, skip, limit)]
        # A job that ran without the queue, or under release 0.1.0, has its items only in its result.
        if not items and job.state == State.COMPLETED:
            items = view(load_result(job, store.objects))["items"][skip : skip + limit]
    redacted = not principal.sees_details(job)
    return wire.ItemPage(
        items=list(map(public_item, items)) if redacted else items,
        cursor=str(skip + len(items)),
        done=job.finished and (not items or skip + len(items) >= job.done),
        redacted=redacted,
    )
