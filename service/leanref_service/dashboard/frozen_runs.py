"""The frozen prose runs that a service holds, and the one that a report scores."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from leanref.files.tree import Tree
from leanref.jobs.kinds.prose_score import ProseScoreRequest
from leanref.jobs.stored import load_request, load_result
from leanref.store import Store
from leanref.store.jobs import JobFilter
from leanref.store.records import JobRecord, State
from leanref.tracks.prose.frozen import FrozenRun, load_frozen
from leanref_service.dashboard.written import Writer
from leanref_service.problems import Refusal
from leanref_service.service import Service

_FROZEN = JobFilter(states=[State.COMPLETED], kind="prose-freeze")


def frozen_runs(store: Store) -> dict[str | None, JobRecord]:
    """The first job to freeze each run, by its hash, so that a run sent twice still has one panel."""
    jobs: list[JobRecord] = []
    while page := store.jobs.page(_FROZEN, limit=1000, cursor=jobs[-1].seq if jobs else None):
        jobs += page
    return {
        job.result_sha256: job
        for job in sorted(jobs, key=lambda job: (job.finished_at, job.seq), reverse=True)
    }


# Cached, since opening a run checks every hash in it, which is too slow to do for each mark.
@lru_cache(maxsize=8)
def open_run(service: Service, job_id: str) -> tuple[str, FrozenRun]:
    """The run that a job froze, and the job under which it is graded."""
    job = service.job(job_id)
    if (job.kind, job.state) != (_FROZEN.kind, State.COMPLETED):
        raise Refusal(404, "that job is not a frozen prose run")
    first = frozen_runs(service.store)[job.result_sha256]
    return first.id, load_frozen(load_result(first, service.store.objects).files)


@lru_cache(maxsize=2)
def _scored(store: Store, request_sha256: str) -> FrozenRun:
    request = ProseScoreRequest.model_validate_json(store.objects.get(request_sha256))
    return load_frozen(Tree.load(request.packet, store.objects))


def scored_run(store: Store, job: JobRecord) -> dict[str, Any]:
    """The values that a `prose-score` job's page needs besides the report.

    `frozen_job` is None if the run was frozen elsewhere.
    """
    run = _scored(store, job.request_sha256)
    frozen = (one for one in frozen_runs(store).values() if run.packet_sha256 in (one.files or {}).values())
    return {"run": run, "frozen_job": next(frozen, None), "written": Writer()}


def frozen_files(store: Store, job: JobRecord) -> Mapping[str, bytes]:
    """The files of the frozen run that a `prose-score` job scores. Empty for any other job."""
    request = load_request(job, store.objects) if job.kind == "prose-score" else None
    return Tree.load(request.packet, store.objects) if isinstance(request, ProseScoreRequest) else {}
