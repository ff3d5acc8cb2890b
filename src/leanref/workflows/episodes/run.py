"""One run of episodes. All its state is in the store, so any process can take any step of it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

from anyio import to_thread

from leanref.errors import Conflict, Fault, InputError
from leanref.files.hashing import sha256
from leanref.jobs.kind import Request, Result
from leanref.jobs.kinds.episode_step import EpisodeStep, TaskToGrade
from leanref.jobs.kinds.score_episodes import ScoreEpisodes
from leanref.jobs.stored import load_result
from leanref.jobs.view import view
from leanref.results.episodes import Frozen, Step
from leanref.results.lean import LeanResult
from leanref.results.stored import Json
from leanref.store import Store
from leanref.store.records import JobRecord, State
from leanref.store.steps import StepRow
from leanref.tracks.episodes.feedback import outcome_of
from leanref.tracks.episodes.rules import Spent, lacks_verdict
from leanref.wire import EpisodeList, EpisodeTask, Feedback, StepRequest


class EpisodeJobs(ABC):
    """Where a run's jobs are done: in this process, or by a service's workers."""

    @abstractmethod
    async def finished(self, request: Request, key: str) -> JobRecord:
        """The request's job, once it has ended. A request with the same key need not be run twice."""

    async def transcript(self, run: "EpisodeRun") -> str:
        """Stores the run's transcript, and gives its hash."""
        return await to_thread.run_sync(store_transcript, run.store, run.job.seq)


def store_transcript(store: Store, run: int) -> str:
    return store.objects.put(b"".join(store.steps.lines(run)))


def _checker(result: Result, shown: Json) -> Json:
    """The step's `checker` field, with the conditions that it was graded under. Empty if no Lean ran."""
    if not shown["execution"]["sandboxes"]:
        return {}
    read = LeanResult.model_validate_json(result.files[result.main])
    conditions = read.conditions(shown["execution"]).as_json()
    return {"checker": conditions | {name: shown[name] for name in ("toolchain", "driver_sha256")}}


class EpisodeRun:
    def __init__(self, store: Store, job: JobRecord, jobs: EpisodeJobs) -> None:
        """`job` is the completed `open-episodes` job."""
        assert job.result_sha256
        self.store, self.job, self._jobs, self._frozen_sha256 = store, job, jobs, job.result_sha256
        self.frozen = Frozen.model_validate_json(store.objects.get(job.result_sha256))
        self._places = {task.id: place for place, task in enumerate(self.frozen.tasks)}

    def require_episode(self, episode: int) -> None:
        if not 1 <= episode <= (most := self.frozen.episodes):
            raise InputError(f"there is no episode {episode}: this run has {most} for each task")

    def _place(self, task: str, episode: int) -> int:
        self.require_episode(episode)
        if task not in self._places:
            near = get_close_matches(task[:300], self._places, 3)
            hint = f"; did you mean {' or '.join(near)}?" if near else ""
            raise InputError(f"this run has no task {task[:300]!r}{hint}")
        return self._places[task]

    def tasks(self, episode: int) -> EpisodeList:
        self.require_episode(episode)
        spent, frozen = defaultdict[int, Spent](Spent), self.frozen
        for row in self.store.steps.rows(self.job.seq, episode=episode):
            spent[row.task].add(row)
        return EpisodeList(
            budget=frozen.budget,
            episodes=frozen.episodes,
            closed=self.store.steps.is_closed(self.job.seq),
            tasks=[spent[place].state(task.id, frozen.budget) for place, task in enumerate(frozen.tasks)],
        )

    def _rows(self, place: int, episode: int) -> list[StepRow]:
        return self.store.steps.rows(self.job.seq, task=place, episode=episode)

    def _feedback(self, row: StepRow) -> Feedback:
        step, so_far = self.store.steps.step(row), self._rows(row.task, row.episode)[: row.number]
        state = Spent.by(so_far).state(step.task, self.frozen.budget)
        told = {name: getattr(step, name) for name in ("action", "verdict", "reason", "messages", "is_cut")}
        return Feedback(**vars(state), **told, sha256=row.sha256)

    def _task(self, place: int, episode: int) -> EpisodeTask:
        task, rows = self.frozen.tasks[place], self._rows(place, episode)
        last = rows[-1] if rows else None
        return EpisodeTask(
            **vars(Spent.by(rows).state(task.id, self.frozen.budget)),
            statement=TaskToGrade.model_validate_json(self.store.objects.get(task.grading_sha256)).statement,
            last_source=last and self.store.steps.step(last).source,
            last_feedback=self._feedback(last) if last and last.verdict else None,
        )

    async def task(self, task: str, episode: int) -> EpisodeTask:
        """A task and its latest step. A step that a crash or a lost connection left ungraded is
        graded first.
        """
        place = self._place(task, episode)
        for row in await to_thread.run_sync(self._rows, place, episode):
            if row.verdict is None:
                await self._close_after(await self._run(row))
        return await to_thread.run_sync(self._task, place, episode)

    def _decide(
        self, asked: StepRequest, key: str | None, rows: Sequence[StepRow], closed: bool
    ) -> Step | StepRow:
        """What to do with a request: returns a new step to record, or else an existing row.

        The row is the one that this same request made before, or an earlier step that has to be graded first.
        """
        if earlier := next((row for row in rows if key and row.key == key), None):
            return earlier
        spent = Spent.by(rows)
        if closed and not spent.submitted:
            raise Conflict("this run is closed, and takes no more steps")
        # The last step is graded first, since the budget that is left depends on what it costs.
        if rows and rows[-1].verdict is None and not spent.submitted:
            return rows[-1]
        if refusal := spent.refusal(asked.action, self.frozen.budget):
            raise Conflict(refusal)
        previous = rows[-1].sha256 if rows else self._frozen_sha256
        return Step(**vars(asked), number=len(rows) + 1, previous=previous)

    async def step(self, asked: StepRequest, key: str | None = None) -> Feedback:
        """Records a step, then grades it. A request that is repeated with the same key counts as one step."""
        place, is_own = self._place(asked.task, asked.episode), False
        if not asked.source.strip():
            raise InputError("`source` is empty, so nothing was recorded")
        key = key and sha256(f"{key} {asked.action} {sha256(asked.source)}")
        decide = partial(self._decide, asked, key)
        while not is_own:
            row, is_new = await to_thread.run_sync(
                self.store.steps.begin, self.job.seq, place, asked.episode, key, decide
            )
            is_own = is_new or (key is not None and row.key == key)
            if lacks_verdict(row):
                row = await self._run(row)
        await self._close_after(row)
        return await to_thread.run_sync(self._feedback, row)

    async def _close_after(self, row: StepRow) -> None:
        """A run closes by itself with its last submission."""
        count, total = (
            partial(self.store.steps.submissions, self.job.seq),
            len(self._places) * self.frozen.episodes,
        )
        if row.action == "submit" and await to_thread.run_sync(count) == total:
            await self.close()

    def _outcome(self, step: Step, job: JobRecord) -> dict[str, Any]:
        if job.state != State.COMPLETED:
            cause = {"severity": "error", "message": job.error or f"its job was {job.state}"}
            item = {"id": step.task, "verdict": "error", "reason": "sandbox"}
            return outcome_of(item | {"diagnostics": [cause], "sorries": []}, step, None, self.frozen.budget)
        shown = view(result := load_result(job, self.store.objects))
        digest = shown["execution"]["sources"].get(step.task)
        graded = digest and self.store.objects.get(digest).decode()
        outcome = outcome_of(shown["items"][0], step, graded, self.frozen.budget)
        return outcome | (_checker(result, shown) if step.action == "submit" else {})

    def _finish(self, row: StepRow, step: Step, job: JobRecord) -> StepRow:
        sent = step.model_dump(include={"number", "previous", *StepRequest.model_fields})
        return self.store.steps.finish(row, Step.model_validate(sent | self._outcome(step, job)))

    async def _run(self, row: StepRow) -> StepRow:
        step = await to_thread.run_sync(self.store.steps.step, row)
        task = self.frozen.tasks[row.task]
        request = EpisodeStep(
            task=task.id, grading=task.grading_sha256, action=step.action, source=step.source
        )
        job = await self._jobs.finished(request, f"{row.sha256} {row.tries}")
        return await to_thread.run_sync(self._finish, row, step, job)

    async def close(self) -> JobRecord:
        """Ends the run, and gives the job that holds its result. Each call retries what has no verdict."""
        await to_thread.run_sync(self.store.steps.close, self.job.seq)
        for row in await to_thread.run_sync(self.store.steps.rows, self.job.seq):
            if lacks_verdict(row):
                await self._run(row)
        steps = await self._jobs.transcript(self)
        request = ScoreEpisodes(frozen=self._frozen_sha256, steps=steps)
        scored = await self._jobs.finished(request, f"{self._frozen_sha256} {steps}")
        if scored.state != State.COMPLETED:
            raise Fault(f"the run is closed, but job {scored.id}, which scores it, is {scored.state}")
        return scored
