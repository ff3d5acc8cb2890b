"""Runs of episodes on the service: who may work on one, and how its jobs reach the workers."""

from dataclasses import replace
from functools import lru_cache, partial

from anyio import to_thread

from leanref.jobs.kind import Request
from leanref.jobs.kinds.open_episodes import KIND as OPEN_EPISODES
from leanref.jobs.stored import plan_job
from leanref.store.jobs import Idempotency
from leanref.store.objects import Staged
from leanref.store.records import JobRecord, State
from leanref.wire import Options
from leanref.workflows.episodes.run import EpisodeJobs, EpisodeRun, store_transcript
from leanref_service.access import Principal
from leanref_service.large import LARGE_BYTES
from leanref_service.problems import Refusal
from leanref_service.service import Service

_WAIT_SECONDS = 3600


class _QueuedJobs(EpisodeJobs):
    """Queues a run's jobs for the workers, with the owner, priority and ceilings of the job that
    opened it.
    """

    def __init__(self, service: Service, opening: JobRecord) -> None:
        self._service, self._opening = service, opening

    def _queue(self, request: Request, key: str) -> JobRecord:
        service, opening = self._service, self._opening
        labels = {**opening.labels, "episodes": opening.id}
        options = Options.model_construct(priority=opening.priority, labels=labels, no_cache=opening.no_cache)
        new = plan_job(request, options, Staged(service.store.objects), opening.owner, service.environments)
        jobs = service.store.jobs.add(
            [replace(new, max_seconds=opening.max_seconds)],
            idempotency=Idempotency(opening.owner, key, key),
            max_queued=service.settings.max_queued_jobs,
        )
        service.announce(jobs)
        return jobs[0]

    async def finished(self, request: Request, key: str) -> JobRecord:
        job, changes = await to_thread.run_sync(self._queue, request, key), self._service.changes
        read = partial(to_thread.run_sync, self._service.job, job.id)
        while not job.finished:
            if changes.closed:
                raise Refusal(503, "the service is stopping; the step is recorded, and will be finished")
            job = await changes.wait(job.id, _WAIT_SECONDS, read, lambda now: now.finished)
        return job

    async def transcript(self, run: EpisodeRun) -> str:
        if await to_thread.run_sync(run.store.steps.size, run.job.seq) <= LARGE_BYTES:
            return await super().transcript(run)
        return await to_thread.run_sync(
            self._service.large.call, run.job.id, None, store_transcript, run.job.seq
        )


# Cached, since a run's frozen tasks never change.
@lru_cache(maxsize=16)
def _run(service: Service, job_id: str) -> EpisodeRun:
    job = service.job(job_id)
    return EpisodeRun(service.store, job, _QueuedJobs(service, job))


def run_for(service: Service, principal: Principal, run_id: str, *, to_close: bool = False) -> EpisodeRun:
    if principal.run and not (principal.run.startswith(run_id) and not to_close):
        raise Refusal(403, "this token may only work on the episodes of its own run")
    job = service.job(principal.run or run_id)
    if job.kind != OPEN_EPISODES.name:
        raise Refusal(404, "there is no run of episodes with that id")
    if not principal.run:
        principal.require_control(job.owner)
    if job.state != State.COMPLETED:
        raise Refusal(409, f"job {job.id}, which opens this run, is {job.state}")
    return _run(service, job.id)
