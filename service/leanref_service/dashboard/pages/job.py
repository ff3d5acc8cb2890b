"""One job: its progress, its result or report, its files, and a graph task's drawing."""

from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from fastapi import APIRouter, Response

from leanref.export.archive import zip_files
from leanref.jobs.stored import load_result
from leanref.limits import MIB
from leanref.store.records import JobRecord, Lane, State
from leanref_service.access import Principal
from leanref_service.dashboard import items
from leanref_service.dashboard.again import sending_again
from leanref_service.dashboard.describing import descriptions_for
from leanref_service.dashboard.diagram import lay_out
from leanref_service.dashboard.episodes import state_of_episodes
from leanref_service.dashboard.excerpts import Excerpts
from leanref_service.dashboard.frozen_runs import scored_run
from leanref_service.dashboard.rendering import download, see
from leanref_service.dashboard.visit import Visit, Visitor
from leanref_service.documents import job_documents, require_result, result_document
from leanref_service.large import LARGE_BYTES
from leanref_service.problems import Refusal
from leanref_service.service import Service

router = APIRouter(prefix="/jobs/{job_id}")

# A graph node's colour and label, keyed by whether it was expected and whether the answer gave it.
_NODE_MARKS = {
    (True, True): ("good", "✓ right"),
    (True, False): ("warn", "○ missed"),
    (False, True): ("bad", "✗ wrong"),
    (False, False): ("plain", ""),
}

# The kinds that can show a cancelled job's items in full: each item has a source, and needs no other item.
_ASSEMBLED_IN_PART = ("check-lean", "grade-lean", "grade-dataset")
# A larger result is parsed in a helper process, and so is not cached here.
_KEPT_BYTES = 12 * MIB


# A result never changes, and paging through a large one should not parse it again each time.
@lru_cache(maxsize=1)
def _result(service: Service, job_id: str, principal: Principal) -> dict[str, Any]:
    job = service.job(job_id)
    if job.lane == Lane.LEAN:
        return items.lean_view(service.store, job, principal.sees_details(job))
    return result_document(service.store, job, principal)


def _lean(visit: Visit, job: JobRecord) -> dict[str, Any]:
    service, principal, in_full = visit.service, visit.principal, visit.principal.sees_details(job)
    asked = items.ItemQuery(visit.query("search").casefold(), visit.query("verdict"), visit.number("page"))
    if not job.done:
        return {}
    if job.state == State.CANCELLED and in_full and job.kind in _ASSEMBLED_IN_PART:
        if job.input_bytes + job.stored_bytes > LARGE_BYTES:
            values = service.large.call(principal.id, None, items.select_of_cancelled, job, asked)
        else:
            values = items.select_of_cancelled(visit.store, job, asked)
    elif job.state != State.COMPLETED:
        values = items.select_so_far(visit.store, job, in_full, asked)
    elif service.is_large_result(job, _KEPT_BYTES):
        values = service.large.call(principal.id, None, items.select_from_store, job, in_full, asked)
    else:
        values = items.select(_result(service, job.id, principal), asked)
    excerpts = Excerpts(values["report"]["execution"]["sources"], values.pop("objects", visit.store.objects))
    return {**values, "template": "reports/lean.html", "excerpts": excerpts}


def _report(visit: Visit, job: JobRecord) -> dict[str, Any]:
    if job.state != State.COMPLETED or not (
        report := _result(visit.service, job.id, visit.principal).get("report")
    ):
        return {}
    values = {"template": f"reports/{job.kind}.html", "report": report}
    match job.kind:
        case "prose-score":
            rows = report["results"]
            values |= scored_run(visit.store, job)
        case "graph-grade":
            rows = sorted(report["results"], key=lambda row: row["points"])
            values["tasks"] = {task["id"]: task for task in report["frozen_graph_items"]}
            values["answers"] = {row["id"]: row.get("answer") for row in report["raw_submissions"]}
        case "judgment-grade":
            tiers = report["disagreement"].items()
            values["tasks"] = visit.page_of(sorted(report["results"], key=lambda row: row["score"]), "tasks")
            rows = [{**one, "tier": tier} for tier, cells in tiers for one in cells["differing"]]
        case _:
            return {}
    return {**values, "page": visit.page_of(rows)}


@router.get("")
def show_job(visit: Visitor, job_id: str) -> Response:
    job = visit.service.job(job_id)
    [document] = job_documents(visit.store, [job], visit.principal)
    return visit.render(
        "job.html",
        job=job,
        sent=descriptions_for(visit.principal, visit.service, [job])[job.seq],
        error=document.error,
        obstacle=document.waiting_for,
        may_cancel=visit.principal.controls(job.owner),
        again=sending_again(visit.service, visit.principal, job) if job.finished else None,
        episodes=state_of_episodes(visit.store, job),
        sees_details=visit.principal.sees_details(job),
        **(_lean if job.lane == Lane.LEAN else _report)(visit, job),
    )


@router.post("/cancel")
def cancel_job(visit: Visitor, job_id: str) -> Response:
    visit.service.cancel(visit.service.job(job_id), visit.principal)
    return see(f"/ui/jobs/{job_id}")


def _in_full(visit: Visit, job_id: str) -> JobRecord:
    job = visit.service.job(job_id)
    if not visit.principal.sees_details(job):
        visit.principal.require_gold()
    require_result(job)
    return job


@router.get("/files.zip")
def download_result(visit: Visitor, job_id: str) -> Response:
    job = _in_full(visit, job_id)
    return download(zip_files(load_result(job, visit.store.objects).files), f"{job.kind}-{job.id[:8]}.zip")


@router.get("/files/{name:path}")
def download_file(visit: Visitor, job_id: str, name: str) -> Response:
    if (digest := (_in_full(visit, job_id).files or {}).get(name)) is None:
        raise Refusal(404, "the result has no file of that name")
    return download(visit.store.objects.get(digest), PurePosixPath(name).name)


@router.get("/graph")
def show_graph_task(visit: Visitor, job_id: str, task: str = "") -> Response:
    job = _in_full(visit, job_id)
    report = _result(visit.service, job.id, visit.principal).get("report", {})

    def row_in(rows: str) -> dict[str, Any]:
        return next((row for row in report.get(rows, []) if row["id"] == task), {})

    if not (reference := row_in("frozen_graph_items")):
        raise Refusal(404, "this job graded no graph task with that id")
    result, answer, graph = row_in("results"), row_in("raw_submissions").get("answer"), reference["context"]
    given = answer["nodes"] if answer and result["valid_schema"] else []
    roles = {**dict.fromkeys(reference["targets"], "target"), reference.get("remove"): "removed"}
    marks = {}
    for node in graph["nodes"]:
        tone, word = _NODE_MARKS[node in reference["answer"]["nodes"], node in given]
        marks[node] = (tone, " · ".join(filter(None, (word, roles.get(node)))))
    return visit.render(
        "graph.html",
        job=job,
        run_id=report["run_metadata"]["run_id"],
        task=reference,
        result=result,
        answer=answer,
        given=given,
        strangers=[node for node in given if node not in marks],
        marks=marks,
        diagram=lay_out(graph["nodes"], [(a, b) for a, b in graph["edges"]], graph.get("node_labels", {})),
    )
