"""A catalog's checks and lints, reduced to what its page shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from leanref.common import some_of
from leanref.jobs.change_words import HEADINGS, caveats, grouped, headline, versions
from leanref.jobs.changes import compare_checks
from leanref.jobs.stored import load_result
from leanref.jobs.view import view
from leanref.store import Store
from leanref.store.records import SHORT_ID, JobRecord
from leanref_service.dashboard.describing import descriptions_of
from leanref_service.dashboard.history import earlier_checks
from leanref_service.dashboard.items import FINDING_LISTS
from leanref_service.large import LARGE_BYTES
from leanref_service.service import Service

# The changes that can be told from verdicts alone, which every reader sees.
_PUBLIC_CHANGES = ("newly-failing", "newly-passing", "added", "removed")


@dataclass(frozen=True, slots=True)
class CoreVerdict:
    verdict: str
    reason: str | None
    axioms: Sequence[str]
    # These two are shown only to readers who may see gold answers.
    blocked_by: Sequence[str]
    statement: str | None


def _view(store: Store, job: JobRecord) -> dict[str, Any]:
    return view(load_result(job, store.objects))


def _verdicts(store: Store, job: JobRecord) -> dict[str, CoreVerdict]:
    return {
        item["id"]: CoreVerdict(
            item["verdict"],
            item["reason"],
            item["axioms"] or (),
            item.get("blocked_by", ()),
            (item.get("statement") or {}).get("text"),
        )
        for item in _view(store, job)["items"]
    }


@lru_cache(maxsize=24)
def verdicts_of(service: Service, job_id: str) -> dict[str, CoreVerdict]:
    return service.on_result(service.job(job_id), job_id, _verdicts)


def _findings(store: Store, job: JobRecord) -> dict[str, list[tuple[str, Mapping[str, Any]]]]:
    result = _view(store, job)
    found: dict[str, list[tuple[str, Mapping[str, Any]]]] = {item["id"]: [] for item in result["items"]}
    for name in FINDING_LISTS:
        for finding in result[name]:
            found.setdefault(finding["id"], []).append((name, finding))
    return found


@lru_cache(maxsize=4)
def findings_of(service: Service, job_id: str) -> dict[str, list[tuple[str, Mapping[str, Any]]]]:
    """For each core that was linted, its findings, each with the name of the list that it is in."""
    return service.on_result(service.job(job_id), job_id, _findings)


@dataclass(frozen=True)
class ShownChanges:
    # The changes under each heading. Each has its line, and the name, old text and new text of what changed.
    kinds: dict[str, list[tuple[str, list[tuple[str, str | None, str | None]]]]]
    caveats: list[str]


def _statement_gaps(found: Mapping[str, Any]) -> set[str]:
    gaps = found["baseline"]["not_compared"]
    return {name for gap in gaps if gap["what"] in ("statement", "presence") for name in gap["ids"]}


def _compare_with_older_checks(
    store: Store, found: dict[str, Any], now: Mapping[str, Any], older: Sequence[JobRecord]
) -> None:
    """Compares each statement that the baseline lacks with the last one that an older check has."""
    wanted = _statement_gaps(found) & {item["id"] for item in now["items"] if item.get("statement_sha256")}
    for job in older:
        if not wanted:
            break
        further = compare_checks(_view(store, job), now)
        settled = wanted - _statement_gaps(further)
        wanted -= settled
        found["changes"][:0] = (
            {**change, "message": f"{change['message']}, since check {job.id[:SHORT_ID]}"}
            for change in further["changes"]
            if change["kind"] == "statement" and change["id"] in settled
        )
        for gap in found["baseline"]["not_compared"]:
            if gap["what"] == "statement":
                gap["ids"] = [name for name in gap["ids"] if name not in settled]
        if settled:
            note = (
                f"The statements of {some_of(sorted(settled))} were compared with check {job.id[:SHORT_ID]}"
            )
            found["baseline"]["notes"].append(f"{note}, as no later one has them.")
    found["baseline"]["not_compared"] = [gap for gap in found["baseline"]["not_compared"] if gap["ids"]]


def _changes(store: Store, job: JobRecord, baselines: Sequence[JobRecord], in_full: bool) -> ShownChanges:
    found = compare_checks(_view(store, baselines[0]), now := _view(store, job))
    if not in_full:
        ids = {
            kind: [one["id"] for one in found["changes"] if one["kind"] == kind] for kind in _PUBLIC_CHANGES
        }
        return ShownChanges(
            {HEADINGS[kind]: [(some_of(some, 200), [])] for kind, some in ids.items() if some}, []
        )
    _compare_with_older_checks(store, found, now, baselines[1:])
    kinds = {
        HEADINGS[kind]: [(headline(ids, change), list(versions(change))) for ids, change in lines]
        for kind, lines in grouped(found["changes"]).items()
    }
    return ShownChanges(kinds, caveats(found["baseline"]))


@lru_cache(maxsize=8)
def changes_of(
    service: Service, job_id: str, baseline_id: str, in_full: bool, looks_further: bool
) -> ShownChanges:
    """The changes from the baseline to a check.

    With `looks_further`, statements that the baseline lacks are compared with older checks, so that a broken
    or partial baseline hides no change.
    """
    job, baseline = service.job(job_id), service.job(baseline_id)
    about = descriptions_of(service, [job])[job.seq]
    older = earlier_checks(service, baseline, about) if looks_further and in_full else ()
    baselines = [baseline, *{one.result_sha256: one for one in older}.values()]
    if any(service.is_large_result(one, LARGE_BYTES) for one in (job, *baselines)):
        return service.large.call(job_id, None, _changes, job, baselines, in_full)
    return _changes(service.store, job, baselines, in_full)
