"""How a run of episodes stands, for the page of the job that opened it."""

from dataclasses import dataclass

from leanref.store import Store
from leanref.store.jobs import JobFilter
from leanref.store.records import JobRecord, State


@dataclass(frozen=True)
class RunState:
    is_closed: bool
    steps: int
    submissions: int
    # The latest job that scored it.
    scored: JobRecord | None


def state_of_episodes(store: Store, job: JobRecord) -> RunState | None:
    if (job.kind, job.state) != ("open-episodes", State.COMPLETED):
        return None
    scoring = JobFilter([State.COMPLETED], "score-episodes", labels=[("episodes", job.id)])
    steps, scored = store.steps, next(iter(store.jobs.page(scoring, limit=1)), None)
    return RunState(steps.is_closed(job.seq), steps.count(job.seq), steps.submissions(job.seq), scored)
