"""Runs: leaderboards, and two runs side by side."""

from collections import Counter
from typing import Any, get_args

from fastapi import APIRouter, Response

from leanref.render.curves import curves
from leanref.scoring.comparison import lead
from leanref.store.descriptions import Source
from leanref.store.records import JobRecord, Lane
from leanref_service.access import RUNS_OF_LEAN
from leanref_service.dashboard.boards import Board, Run, answers_to, sort_into_boards, standing_of
from leanref_service.dashboard.cores import cores_of
from leanref_service.dashboard.describing import catch_up, descriptions_of
from leanref_service.dashboard.visit import Visit, Visitor
from leanref_service.dashboard.written import Writer
from leanref_service.documents import require_result
from leanref_service.problems import Refusal

router = APIRouter(prefix="/runs")

_MOST_RUNS = 50
# By whether the first run solved a task, and whether the second did.
_SOLVED_BY = {
    (True, False): "first only",
    (False, True): "second only",
    (False, False): "neither",
    (True, True): "both",
}


@router.get("")
def list_runs(visit: Visitor) -> Response:
    is_behind = catch_up(visit.service)
    return visit.render(
        "runs/index.html", is_behind=is_behind, page=visit.page_of(visit.store.descriptions.scored())
    )


def _sees_tasks(visit: Visit, job: JobRecord) -> bool:
    """Lean's verdicts are for every reader. On the other tracks, which answers were right gives gold away."""
    return job.lane == Lane.LEAN or job.kind in RUNS_OF_LEAN or visit.principal.sees_details(job)


def _shown(visit: Visit, board: Board, earlier: list[Board]) -> dict[str, Any]:
    metric = board.chosen(visit.query("metric"))
    rows = board.rows(metric)
    like = next((other for other in earlier if other.standing.track == board.standing.track), None)
    causes = like.refusals(board.standing) if like else []
    return {
        "board": board,
        "metric": metric,
        "rows": rows,
        "sees_tasks": all(_sees_tasks(visit, run.job) for run in board.runs),
        "chart": curves([row.run.standing for row in rows]),
        "is_apart": bool(causes),
        "causes": causes if visit.principal.sees_gold else [],
    }


@router.get("/board")
def show_boards(visit: Visitor) -> Response:
    is_behind = catch_up(visit.service)
    source = next((source for source in get_args(Source) if visit.query(source)), "catalog")
    name = visit.request.query_params.get(source, "").replace("\0", "")
    jobs = visit.store.descriptions.completed(_MOST_RUNS + 1, source=source, name=name, is_run=True)
    if not jobs:
        raise Refusal(404, f"no run on a {source} of that name has been scored")
    boards, unranked = sort_into_boards(visit.service, jobs[:_MOST_RUNS])
    return visit.render(
        "runs/boards.html",
        subject=jobs[0][1],
        boards=[_shown(visit, board, boards[:place]) for place, board in enumerate(boards)],
        unranked=unranked,
        left_out=_MOST_RUNS if len(jobs) > _MOST_RUNS else None,
        is_behind=is_behind,
    )


def _run(visit: Visit, job_id: str) -> Run:
    job = visit.service.job(job_id)
    require_result(job)
    if not _sees_tasks(visit, job):
        visit.principal.require_gold()
    if not (sent := descriptions_of(visit.service, [job])[job.seq]).is_run:
        raise Refusal(422, f"job {job.id} scored no run")
    if isinstance(found := standing_of(visit.service, job.id), str):
        raise Refusal(422, f"job {job.id} cannot be compared: {found}")
    return Run(job, sent, found)


def _pair(visit: Visit) -> Board:
    if len(ids := visit.queries("run")) != 2:
        raise Refusal(422, "tick exactly two runs to see them side by side")
    board = Board([_run(visit, job_id) for job_id in ids])
    if causes := board.refusals(board.runs[1].standing):
        said = causes if visit.principal.sees_gold else ["they differ in their tasks, policy or environment"]
        raise Refusal(422, "\n".join(["these runs cannot be compared:", *said]))
    return board


def _task(visit: Visit, board: Board, task: str) -> Response:
    if task not in board.standing.tasks:
        raise Refusal(404, "these runs have no task of that name")
    service, principal = visit.service, visit.principal
    sides = [
        service.on_result(run.job, principal.id, answers_to, task)
        if principal.sees_details(run.job)
        else None
        for run in board.runs
    ]
    statement = next((side.task for side in sides if side and side.task), None)
    sent = board.runs[0].sent
    if board.standing.track == "lean" and sent.sha256 and principal.sees_gold:
        statement = cores_of(service, sent.sha256)[task].task
    return visit.render(
        "runs/task.html",
        runs=board.runs,
        task=task,
        statement=statement,
        track=board.standing.track,
        written=Writer(),
        is_lean=bool(board.standing.samples),
        expected=next((side.expected for side in sides if side), None),
        sides=sides,
        page=visit.page_of(range(max((len(side.given) for side in sides if side), default=0))),
    )


@router.get("/compare")
def compare_runs(visit: Visitor) -> Response:
    board = _pair(visit)
    if task := visit.request.query_params.get("task"):
        return _task(visit, board, task)
    first, second = board.standings
    metrics = [name for name in board.metrics if first.metric(name) and second.metric(name)]
    metric = visit.query("metric") if visit.query("metric") in metrics else metrics[0]
    ours, theirs = first.metric(metric), second.metric(metric)
    assert ours and theirs
    groups = {task: _SOLVED_BY[task in ours.solved, task in theirs.solved] for task in ours.tallies}
    counts, order = Counter(groups.values()), list(_SOLVED_BY.values())
    tasks = [task for task in groups if visit.query("solved") in ("", groups[task])]
    return visit.render(
        "runs/compare.html",
        runs=board.runs,
        metrics=metrics,
        metric=metric,
        estimates=[ours.estimate, theirs.estimate],
        lead=lead(ours, theirs),
        measured=[ours, theirs],
        counts={group: counts[group] for group in order},
        page=visit.page_of(sorted(tasks, key=lambda task: (order.index(groups[task]), task))),
    )
