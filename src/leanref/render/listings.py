"""Jobs, environments and reviews, listed for a person to read."""

from collections.abc import Mapping, Sequence
from typing import Any

from leanref.render.columns import print_columns, print_json
from leanref.render.terminal import inert
from leanref.wire import Job, Pruned


def _verdicts(job: Job) -> str:
    counts = job.progress.model_dump(include={"passed", "failed", "limit", "error"})
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)


def print_job(job: Job) -> None:
    facts = {
        **job.model_dump(include={"id", "kind", "state", "batch_id", "waiting_for", "error"}),
        "priority": str(job.priority),
        "labels": " ".join(f"{key}={value}" for key, value in job.labels.items()),
        "items": f"{job.progress.done} of {job.progress.total}",
        "verdicts": _verdicts(job),
        "summary": ", ".join(f"{key}={value}" for key, value in (job.summary or {}).items()),
        "result_sha256": job.result_sha256,
        "created_at": job.created_at.isoformat(timespec="seconds"),
        "finished_at": job.finished_at and job.finished_at.isoformat(timespec="seconds"),
    }
    for name, value in facts.items():
        if value:
            print(f"{name:<14} {inert(str(value))}")


def print_jobs(jobs: Sequence[Job]) -> None:
    rows = [
        [
            job.id,
            job.kind,
            job.state,
            f"{job.progress.done}/{job.progress.total}",
            job.created_at.astimezone().strftime("%Y-%m-%d %H:%M:%S"),
            job.waiting_for or _verdicts(job),
        ]
        for job in jobs
    ]
    print_columns(["ID", "KIND", "STATE", "ITEMS", "CREATED", "VERDICTS"], rows)


def print_pruned(pruned: Pruned, as_json: bool) -> None:
    if as_json:
        print_json(pruned.model_dump())
    else:
        print(
            f"{'Would remove' if pruned.dry_run else 'Removed'} {pruned.jobs:,} jobs, "
            f"{pruned.catalogs:,} catalogs, {pruned.objects:,} objects ({pruned.bytes:,} bytes) "
            f"and {pruned.cached_verdicts:,} cached verdicts."
        )


def print_review_states(items: Sequence[Mapping[str, Any]]) -> None:
    widths = {key: max((len(item[key]) for item in items), default=0) for key in ("id", "state")}
    for item in items:
        kind = f" ({item['reviewer_kind']})" if item["reviewer_kind"] else ""
        columns = "".join(f"{item[key]:{width + 2}}" for key, width in widths.items())
        row = f"{columns}{item['reviewer'] or ''}{kind}" + ", carried over" * item["carried_over"]
        notes = [*map(str, item["issues"]), *(f"warning: {warning}" for warning in item["warnings"])]
        print(inert("\n    ".join([row.rstrip(), *notes])))


def print_environments(rows: Sequence[Mapping[str, Any]]) -> None:
    cells = [
        [
            row["name"],
            (row["id"] or "")[:12],
            row["toolchain"],
            f"{row['bytes'] / 1e6:,.0f} MB",
            ", ".join(row["libraries"]),
        ]
        for row in rows
    ]
    print_columns(["name", "id", "toolchain", "size", "libraries"], cells)
