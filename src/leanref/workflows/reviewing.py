"""Recording reviews in a catalog's folder, and carrying stale ones over."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from leanref.catalog.admission import core_subjects, require_still_public, statuses, warnings
from leanref.catalog.carrying import ReviewToCarry, as_reviewed, candidate
from leanref.catalog.model import Catalog
from leanref.catalog.reviews.records import Carried, new_record
from leanref.catalog.snapshot import is_catalog
from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.files.writing import write_file
from leanref.tracks.graph.admission import graph_statuses, graph_subjects
from leanref.tracks.graph.tasks import graph_tasks
from leanref.workflows.checking import checked_items, first_error
from leanref.workflows.inputs import open_catalog, open_source_catalog
from leanref.workflows.revisions import checked_out, last_commit
from leanref.workflows.running import Runner


def _write(folder: Path, name: str, record: bytes) -> Path:
    write_file(folder / name, record)
    return folder / name


def _meaning(item: dict[str, Any] | None) -> str | None:
    return item.get("meaning_sha256") if item and item["verdict"] == "passed" else None


def _earlier_items(
    folder: Path, now: Catalog, candidates: dict[str, ReviewToCarry], since: str | None, runner: Runner
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Checks each core at a commit that has it as it was reviewed. Returns that commit and the
    item, by id.
    """
    files = {one.review.file.removeprefix(now.tree.in_folder("")) for one in candidates.values()}
    usual = (*(last_commit(folder / file) for file in sorted(files)), last_commit(folder) and "HEAD")
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for ref in dict.fromkeys(filter(None, [since] if since else usual)):
        if not (waiting := {id: one for id, one in candidates.items() if id not in found}):
            break
        with checked_out(folder, ref) as revision:
            then = revision.path(folder)
            if is_catalog(then) and (ids := as_reviewed(earlier := open_catalog(then), now, waiting)):
                items = checked_items(earlier, then, runner, f"checking {revision.commit[:12]}", ids)
                found |= {id: (revision.commit, item) for id, item in items.items()}
    return found


def carry_reviews(
    folder: Path, ids: Sequence[str] | None, since: str | None, runner: Runner
) -> tuple[dict[str, Path | str], bool]:
    """Carries stale reviews over to the cores whose meaning has not changed.

    Returns each stale core's new record, or why it gets none, and whether any check had no verdict.
    """
    loaded = open_source_catalog(folder, "which is sealed; name the source catalog")
    if unknown := [id for id in ids or () if id not in loaded.cores]:
        raise InputError(Problem(f"no core has the id {id!r}") for id in unknown)
    subjects = core_subjects(loaded)
    stale = {
        id: candidate(loaded.cores[id], subjects[id], status)
        for id, status in statuses(loaded, subjects).items()
        if status.state == "stale" and (not ids or id in ids)
    }
    candidates = {id: one for id, one in stale.items() if isinstance(one, ReviewToCarry)}
    items = checked_items(loaded, folder, runner, "checking", list(candidates)) if candidates else {}
    doubtful = {id: one for id, one in candidates.items() if one.needs_comparing and _meaning(items[id])}
    earlier = _earlier_items(folder, loaded, doubtful, since, runner) if doubtful else {}

    def record(id: str, one: ReviewToCarry) -> tuple[str, bytes] | str:
        if not (meaning := _meaning(items[id])):
            return f"it does not pass: {first_error(items[id])}"
        commit, then = earlier.get(id, (None, None))
        if one.needs_comparing:
            if not commit or not then:
                return "its imports changed; name with --since a commit that has it as it was reviewed"
            if not _meaning(then):
                return f"it does not pass at {commit[:12]}: {first_error(then)}"
            if _meaning(then) != meaning:
                return f"its meaning changed; see `leanref check --baseline {commit[:12]}`"
        review = one.review
        why = Carried(
            from_report_sha256=review.report_sha256,
            changed=one.changed,
            statement_sha256=items[id]["statement_sha256"],
            compared_with=commit,
        )
        return new_record(
            loaded.tree, subjects[id], "accept", review.reviewer, review.reviewer_kind, carried=why
        )

    records = {id: one if isinstance(one, str) else record(id, one) for id, one in stale.items()}
    outcomes = {id: one if isinstance(one, str) else _write(folder, *one) for id, one in records.items()}
    return outcomes, any(item["verdict"] == "error" for item in items.values())


def record_reviews(
    folder: Path,
    ids: Sequence[str] | None,
    verdict: Literal["accept", "repair-required", "reject"],
    reviewer: str,
    reviewer_kind: Literal["human", "model"],
    note: str,
    repair: list[str],
    say: Callable[[str], None],
) -> list[Path]:
    """Records a review of the items in `ids`, or else of all that await one. Returns the new
    records' paths.
    """
    loaded = open_source_catalog(folder, "which is sealed; review the source catalog")
    subjects = core_subjects(loaded) | graph_subjects(loaded, graph_tasks(loaded))
    if not ids:
        waiting = [id for id, one in statuses(loaded, subjects).items() if one.state in ("pending", "stale")]
        ids = [id for id in waiting if not subjects[id].obstacle]
        for id in (id for id in waiting if subjects[id].obstacle):
            say(f"warning: {id} is left out: {subjects[id].obstacle}")
        if not ids:
            say("No item awaits a review.")
    problems = Problems(Problem(f"unknown id {id!r}") for id in ids if id not in subjects)
    chosen = [subjects[id] for id in dict.fromkeys(ids) if id in subjects]
    records = []
    for subject in chosen:
        with problems.collect():
            records.append(new_record(loaded.tree, subject, verdict, reviewer, reviewer_kind, note, repair))
    with problems.collect():
        require_still_public(loaded, chosen)
    problems.refuse()
    for subject in chosen:
        if verdict == "accept" and (warning := subject.warning()):
            say(f"warning: {subject.id} is admitted, but {warning}")
    return [_write(folder, *record) for record in records]


def review_states(folder: Path) -> list[dict[str, Any]]:
    """The state of the review of each core and graph task."""
    loaded = open_catalog(folder)
    cores = core_subjects(loaded)
    found = {"core": statuses(loaded, cores), "graph-task": graph_statuses(loaded, graph_tasks(loaded))}
    return [
        {
            "id": id,
            "kind": kind,
            "state": item.state,
            "admitted": item.admitted,
            "reviewer": item.entry.get("reviewer"),
            "reviewer_kind": item.entry.get("reviewer_kind"),
            "changed": item.changed,
            "issues": [*item.entry.get("issues", []), *item.repair_requests],
            "carried_over": bool(item.entry.get("carried_over")),
            "warnings": warnings(cores[id], item) if kind == "core" else [],
        }
        for kind, states in found.items()
        for id, item in states.items()
    ]
