"""Runs: leaderboards, one run, and several side by side."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

from fastapi import APIRouter, Response

from leanref.render.curves import curves
from leanref.scoring.comparison import lead, refusals
from leanref.scoring.standing import Metric
from leanref.store.database import storable
from leanref.store.descriptions import Source
from leanref.store.records import JobRecord, Lane
from leanref.tracks.track import Overview
from leanref_service.access import RUNS_OF_LEAN
from leanref_service.dashboard.boards import (
    Board,
    ListedRun,
    answers_to,
    overview_of,
    sort_into_boards,
    standing_of,
    why_unranked,
)
from leanref_service.dashboard.cores import cores_of
from leanref_service.dashboard.describing import catch_up, descriptions_of
from leanref_service.dashboard.rendering import see
from leanref_service.dashboard.visit import Visit, Visitor
from leanref_service.dashboard.written import Writer
from leanref_service.documents import require_result
from leanref_service.problems import Refusal

router = APIRouter(prefix="/runs")

_MOST_RUNS = 50
# The kinds of job whose run can be graded again.
_REGRADED = ("grade-lean", "grade-dataset", "publish-run")


@router.get("")
def list_runs(visit: Visitor) -> Response:
    is_behind = catch_up(visit.service)
    return visit.render(
        "runs/index.html", is_behind=is_behind, page=visit.page_of(visit.store.descriptions.scored())
    )


def _sees_tasks(visit: Visit, job: JobRecord) -> bool:
    """Whether the visitor may see which tasks were solved.

    Any reader may see Lean's verdicts. On the other tracks, which answers were right would give the gold
    away.
    """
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


def _run(visit: Visit, job_id: str) -> ListedRun:
    job = visit.service.job(job_id)
    require_result(job)
    if not (sent := descriptions_of(visit.service, [job])[job.seq]).is_run:
        raise Refusal(422, f"job {job.id} scored no run")
    if isinstance(found := standing_of(visit.service, job.id), str):
        raise Refusal(422, f"job {job.id} cannot be shown as a run: {found}")
    return ListedRun(job, sent, found)


def _require_tasks(visit: Visit, runs: Sequence[ListedRun]) -> None:
    if not all(_sees_tasks(visit, run.job) for run in runs):
        visit.principal.require_gold()


def _ticked(visit: Visit) -> Board:
    if not 1 < len(ids := visit.queries("run")) <= _MOST_RUNS:
        raise Refusal(422, f"tick from 2 to {_MOST_RUNS} runs to see them side by side")
    board = Board([_run(visit, job_id) for job_id in ids])
    _require_tasks(visit, board.runs)
    for run in board.runs:
        if cause := why_unranked(run.standing):
            raise Refusal(422, f"job {run.job.id} cannot be compared: {cause}")
    if causes := refusals(board.standings):
        said = causes if visit.principal.sees_gold else ["they differ in their tasks, policy or environment"]
        raise Refusal(422, "\n".join(["these runs cannot be compared:", *said]))
    return board


def _task(visit: Visit, board: Board, task: str) -> Response:
    if task not in board.standing.tasks:
        raise Refusal(404, "there is no task of that name")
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


def _solvers(count: int) -> list[str]:
    """The labels for who solved a task, among `count` runs: one run alone, several, none or all."""
    alone = [f"run {number} only" for number in range(1, count + 1)]
    return [*alone, "neither", "both"] if count == 2 else [*alone, "several", "no run", "every run"]


def _solved_by(task: str, measured: Sequence[Metric]) -> int:
    """Which runs solved a task, as an index into the labels of `_solvers`."""
    solvers = [place for place, metric in enumerate(measured) if task in metric.solved]
    return solvers[0] if len(solvers) == 1 else {0: -2, len(measured): -1}.get(len(solvers), -3)


@router.get("/compare")
def compare_runs(visit: Visitor) -> Response:
    if len(ids := visit.queries("run")) == 1:
        return see(f"/ui/runs/{visit.service.job(ids[0]).id}")
    board = _ticked(visit)
    if task := visit.request.query_params.get("task"):
        return _task(visit, board, task)
    metrics = [name for name in board.metrics if all(run.metric(name) for run in board.standings)]
    metric = visit.query("metric") if visit.query("metric") in metrics else metrics[0]
    measured = [found for run in board.standings if (found := run.metric(metric))]
    order = _solvers(len(measured))
    groups = {task: order[_solved_by(task, measured)] for task in measured[0].tallies}
    counts = Counter(groups.values())
    tasks = [task for task in groups if visit.query("solved") in ("", groups[task])]
    return visit.render(
        "runs/compare.html",
        runs=board.runs,
        metrics=metrics,
        metric=metric,
        leads=[lead(measured[0], other) for other in measured[1:]],
        measured=measured,
        counts={group: counts[group] for group in order},
        page=visit.page_of(sorted(tasks, key=lambda task: (order.index(groups[task]), task))),
    )


def _origin(visit: Visit, overview: Overview) -> JobRecord | None:
    """The job with the result from which a run was regraded, if this service has it."""
    if not (origin := overview.regraded_from):
        return None
    digest = storable(origin.result_sha256)
    return next((job for kind in _REGRADED for job in visit.store.jobs.with_result(kind, digest)), None)


@router.get("/{job_id}")
def show_run(visit: Visitor, job_id: str) -> Response:
    board = Board([run := _run(visit, job_id)])
    if task := visit.request.query_params.get("task"):
        _require_tasks(visit, board.runs)
        return _task(visit, board, task)
    overview, sees_tasks = overview_of(visit.service, run.job.id), _sees_tasks(visit, run.job)
    measured = {name: found for name in board.metrics if (found := run.standing.metric(name))}
    solved = (
        {task for metric in measured.values() for task in metric.solved}
        if not run.standing.samples
        else {task for task, count in run.standing.samples.items() if count.passed}
    )
    sees_answers = visit.principal.sees_details(run.job)
    failures = overview.failures if sees_answers else {}
    search, kind = visit.query("search").casefold(), visit.query("failure")
    groups = {
        task: "solved" if task in solved else "unsolved"
        for task in (run.standing.tasks if sees_tasks else ())
        if search in task.casefold() and (not kind or kind in failures.get(task, ()))
    }
    tasks = [task for task in groups if visit.query("solved") in ("", groups[task])]
    return visit.render(
        "runs/run.html",
        run=run,
        unranked=why_unranked(run.standing),
        measured=measured,
        solved=solved,
        chart=curves([run.standing]),
        overview=overview,
        origin=_origin(visit, overview),
        sees_tasks=sees_tasks,
        failures=failures,
        totals=overview.totals.most_common() if sees_answers else [],
        counts={group: list(groups.values()).count(group) for group in ("unsolved", "solved")},
        page=visit.page_of(sorted(tasks, key=lambda task: (task in solved, task))),
    )
