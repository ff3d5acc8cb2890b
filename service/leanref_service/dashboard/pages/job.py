"""One job: its progress, its result or report, its files, and a graph task's drawing."""

from collections import Counter
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from fastapi import APIRouter, Response

from leanref.export.archive import zip_files
from leanref.jobs.stored import load_result
from leanref.limits import MIB
from leanref.store import Store
from leanref.store.records import VERDICT_COLUMNS, JobRecord, Lane, State
from leanref_service.access import Principal
from leanref_service.dashboard.diagram import lay_out
from leanref_service.dashboard.excerpts import Excerpts
from leanref_service.dashboard.frozen_runs import scored_run
from leanref_service.dashboard.rendering import download, see
from leanref_service.dashboard.visit import Visit, Visitor, page_of
from leanref_service.documents import job_documents, public_item, require_result, result_document
from leanref_service.problems import Refusal
from leanref_service.service import Service

router = APIRouter(prefix="/jobs/{job_id}")

_WORST_FIRST = {"failed": 0, "error": 1, "limit": 2, "passed": 3}
# By whether a node is expected, and whether it was given.
_NODE_MARKS = {
    (True, True): ("good", "✓ right"),
    (True, False): ("warn", "○ missed"),
    (False, True): ("bad", "✗ wrong"),
    (False, False): ("plain", ""),
}


# A larger result is not parsed in this process, and so not kept.
_KEPT_BYTES = 12 * MIB


# A result never changes, and paging through a large one should not parse it again each time.
@lru_cache(maxsize=1)
def _result(service: Service, job_id: str, principal: Principal) -> dict[str, Any]:
    return result_document(service.store, service.job(job_id), principal)


def _select(result: dict[str, Any], search: str, verdict: str, number: int | None) -> dict[str, Any]:
    """What one page shows of a Lean result."""
    if not result["items"]:
        return {}
    found = [item for item in result["items"] if search in f"{item['id']} {item['reason'] or ''}".casefold()]
    counts = Counter(item["verdict"] for item in found)
    shown = [item for item in found if verdict in ("", item["verdict"])]
    page = page_of(sorted(shown, key=lambda item: (_WORST_FIRST[item["verdict"]], item["id"])), number)
    execution = result.get("execution", {})
    named = {one.get("file") for item in page.rows for one in item.get("diagnostics", ())}
    sources = {name: digest for name, digest in execution.get("sources", {}).items() if name in named}
    return {
        "template": "reports/lean.html",
        "report": {**result, "items": [], "execution": {**execution, "sources": sources}},
        "counts": {verdict: counts[verdict] for verdict in VERDICT_COLUMNS},
        "page": page,
    }


def _select_from_store(store: Store, job: JobRecord, principal: Principal, *asked: Any) -> dict[str, Any]:
    return _select(result_document(store, job, principal), *asked)


def _lean(visit: Visit, job: JobRecord) -> dict[str, Any]:
    service, principal = visit.service, visit.principal
    asked = visit.query("search").casefold(), visit.query("verdict"), visit.number("page")
    if job.state != State.COMPLETED:
        so_far = [public_item(one.get("data", {}) | one) for one in visit.store.outcomes.all(job)]
        values = _select({"items": so_far}, *asked)
    elif service.is_large_result(job, _KEPT_BYTES):
        values = service.large.call(principal.id, None, _select_from_store, job, principal, *asked)
    else:
        values = _select(_result(service, job.id, principal), *asked)
    return values and {
        **values,
        "excerpts": Excerpts(values["report"]["execution"]["sources"], visit.store.objects),
    }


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
        case "judgment-grade":
            tiers = report["disagreement"].items()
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
        error=document.error,
        obstacle=document.waiting_for,
        may_cancel=visit.principal.controls(job.owner),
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
