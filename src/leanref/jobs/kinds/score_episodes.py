"""`score-episodes`: a closed run's transcript becomes its result. Only closing the run can queue one."""

from collections.abc import Iterator
from typing import Literal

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
    kind: Literal["score-episodes"] = "score-episodes"
    frozen: Sha256
    steps: Sha256


def _task_texts(frozen: Frozen, objects: Objects, closed: bool) -> Iterator[Json]:
    for task in frozen.tasks:
        grading = TaskToGrade.model_validate_json(objects.get(task.grading_sha256))
        # An agent that is still at work may be able to read the run's folder.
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
        """We wrote its inputs, so the API need not read them."""
        return Plan([Item("run", request.model_dump())], frozenset([request.frozen, request.steps]))


KIND = ScoreEpisodesKind()
