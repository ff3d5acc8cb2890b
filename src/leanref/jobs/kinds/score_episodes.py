"""`score-episodes`: turns a closed run's transcript into its result. Users cannot submit this kind."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from leanref.files.hashing import jsonl
from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Item, Plan, Request, Result
from leanref.jobs.kinds.episode_step import TaskToGrade
from leanref.jobs.single import SingleItemKind
from leanref.lean.project.named import Environments
from leanref.results.episodes import FROZEN, REPORT, STEPS, TASKS, Frozen
from leanref.results.stored import Json
from leanref.tracks.episodes.report import build_report, summary_of
from leanref.tracks.episodes.verify import steps_in


class ScoreEpisodes(Request):
    """Scores a run of episodes from its transcript. Only closing the run queues such a job."""

    kind: Literal["score-episodes"] = Field("score-episodes", description="Always `score-episodes`.")
    frozen: Sha256 = Field(description="The hash of the run's frozen.json, which holds its tasks and budget.")
    steps: Sha256 = Field(description="The hash of the run's transcript, which has one step on each line.")


def _task_texts(frozen: Frozen, objects: Objects, closed: bool) -> Iterator[Json]:
    for task in frozen.tasks:
        grading = TaskToGrade.model_validate_json(objects.get(task.grading_sha256))
        # True answers are left out until the run closes, since an agent at work may be able to read its
        # folder.
        answer = grading.item.get("answer") if closed else None
        yield {"id": task.id, "statement": grading.statement} | ({"answer": answer} if answer else {})


def result_of(frozen: Frozen, transcript: bytes, objects: Objects, closed: bool) -> Result:
    report = build_report(frozen, steps_in(transcript), closed)
    files = {REPORT: report.as_bytes(), FROZEN: frozen.as_bytes(), STEPS: transcript}
    files[TASKS] = jsonl(_task_texts(frozen, objects, closed))
    return Result(files, REPORT, summary_of(report))


class ScoreEpisodesKind(SingleItemKind[ScoreEpisodes]):
    name = "score-episodes"
    request = ScoreEpisodes

    def build(self, request: ScoreEpisodes, objects: Objects) -> Result:
        frozen = Frozen.model_validate_json(objects.get(request.frozen))
        return result_of(frozen, objects.get(request.steps), objects, closed=True)

    def inputs(self, request: ScoreEpisodes, objects: Objects) -> set[str | None]:
        return {request.frozen, request.steps}

    def plan(self, request: ScoreEpisodes, objects: Objects, environments: Environments) -> Plan:
        """Skips the usual validation, since leanref wrote the inputs itself."""
        return Plan([Item("run", request.model_dump())], frozenset([request.frozen, request.steps]))


KIND = ScoreEpisodesKind()
