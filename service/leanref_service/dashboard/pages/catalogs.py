"""Catalogs: the list of them, and one version's cores, history and changes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from leanref.files.hashing import SHA256_PATTERN
from leanref.store.descriptions import Description
from leanref.store.records import JobRecord
from leanref_service.dashboard.checks import CoreVerdict, changes_of, findings_of, verdicts_of
from leanref_service.dashboard.cores import ShownCore, cores_of
from leanref_service.dashboard.describing import catalog_named, catch_up, descriptions_of, form_of, is_partial
from leanref_service.dashboard.history import Check, baseline_of, fullest
from leanref_service.dashboard.stored_catalogs import stored_catalogs
from leanref_service.dashboard.visit import Visit, Visitor
from leanref_service.dashboard.written import Writer
from leanref_service.problems import Refusal

router = APIRouter(prefix="/catalogs")

_KINDS = ("check-lean", "lint-lean")
_CHECKS_LISTED = 20
_CHECKS_IN_A_ROW = 10


def _checks(visit: Visit, limit: int, before: int | None = None, **having: Any) -> list[Check]:
    return visit.store.descriptions.completed(
        limit, before, source="catalog", **{"kind": "check-lean", **having}
    )


def _state(visit: Visit, name: str | None) -> Check | None:
    """The check that stands for the most recently checked version of a catalog."""
    latest = [sent.sha256 for _, sent in _checks(visit, 1, name=name) if sent.sha256]
    return fullest(visit.service, latest[0]) if latest else None


def _covers_some(visit: Visit, job: JobRecord) -> bool:
    return is_partial(visit.service, job.request_sha256)


@router.get("")
def list_catalogs(visit: Visitor) -> Response:
    is_behind, service = catch_up(visit.service), visit.service
    # A command that ran without the service has left its job here, but has uploaded nothing.
    seen = [(one.sha256, one.uploaded_at) for one in stored_catalogs(service)]
    newest: dict[str | None, tuple[Description, float]] = {}
    for digest, time in sorted(seen + visit.store.descriptions.latest_catalogs(), key=lambda pair: -pair[1]):
        about = catalog_named(service, digest)
        newest.setdefault(about.name, (about, time))
    page = visit.page_of(list(newest.values()))
    checks = {about.name: _state(visit, about.name) for about, _ in page.rows}
    return visit.render(
        "catalogs/index.html",
        is_behind=is_behind,
        page=page,
        checks=checks,
        covers_some=partial(_covers_some, visit),
    )


@dataclass(frozen=True)
class CoreRow:
    id: str
    core: ShownCore | None
    checked: CoreVerdict | None
    # The core's lint findings; None if it was not linted.
    findings: Sequence[tuple[str, Mapping[str, Any]]] | None

    @property
    def groups(self) -> dict[str, bool]:
        return {
            "not passed": bool(self.checked and self.checked.verdict != "passed"),
            "not admitted": bool(self.core and not self.core.review.admitted),
            "with findings": any(name == "findings" for name, _ in self.findings or ()),
        }

    def mentions(self, search: str) -> bool:
        names = [self.core.title, self.core.declaration] if self.core else []
        return search in " ".join([self.id, *names]).casefold()


def _named_check(visit: Visit, parameter: str, **expected: Any) -> JobRecord | None:
    if not visit.query(parameter):
        return None
    job = visit.service.job(visit.query(parameter))
    sent = descriptions_of(visit.service, [job])[job.seq]
    if job.kind != "check-lean" or not job.files or not expected.items() <= vars(sent).items():
        raise Refusal(404, f"job {job.id} is no completed check of this catalog")
    return job


def _rows(visit: Visit, digest: str, check: JobRecord | None, lint: JobRecord | None) -> list[CoreRow]:
    service = visit.service
    verdicts = verdicts_of(service, check.id) if check else {}
    if not visit.principal.sees_gold:
        return [CoreRow(name, None, found, None) for name, found in verdicts.items()]
    findings = findings_of(service, lint.id) if lint else {}
    return [
        CoreRow(name, core, verdicts.get(name), findings.get(name))
        for name, core in cores_of(service, digest).items()
    ]


@router.get("/{digest}")
def show_catalog(visit: Visitor, digest: str) -> Response:
    service, store = visit.service, visit.store
    is_behind = catch_up(service)
    # Knowing the hash of some other object must show nothing of it.
    is_known = re.fullmatch(SHA256_PATTERN, digest) and (
        store.objects.is_catalog(digest) or store.descriptions.has_catalog(digest)
    )
    if not is_known or not (about := catalog_named(service, digest)).name:
        raise Refusal(404, "there is no catalog with that hash")
    history = _checks(visit, _CHECKS_LISTED + 1, visit.number("before"), name=about.name, kind=_KINDS)
    recent = _checks(visit, _CHECKS_IN_A_ROW, name=about.name)
    check, lint = ((fullest(service, digest, kind) or [None])[0] for kind in _KINDS)
    check, chosen = (
        _named_check(visit, "check", sha256=digest) or check,
        _named_check(visit, "baseline", name=about.name),
    )
    baseline = chosen or (baseline_of(service, check, about) if check else None)
    pair = sorted(filter(None, [baseline, check]), key=lambda job: job.seq)
    every = _rows(visit, digest, check, lint)
    found = [row for row in every if row.mentions(visit.query("search").casefold())]
    groups = ["not passed", *(["not admitted", "with findings"] if visit.principal.sees_gold else [])]
    return visit.render(
        "catalogs/catalog.html",
        about=about,
        written=Writer(),
        is_behind=is_behind,
        may_check=store.objects.is_catalog(digest) and form_of(service, digest).runs_lean,
        covers_some=partial(_covers_some, visit),
        lean_cores=sum(core.has_lean for core in cores_of(service, digest).values())
        if check and _covers_some(visit, check)
        else None,
        has_runs=bool(store.descriptions.completed(1, source="catalog", name=about.name, is_run=True)),
        check=check,
        lint=lint,
        baseline=baseline,
        changes=changes_of(service, pair[1].id, pair[0].id, visit.principal.sees_gold, not chosen)
        if len(pair) == 2
        else None,
        pair=[(job, descriptions_of(service, [job])[job.seq]) for job in pair],
        latest=recent[0][1] if recent else None,
        history=history[:_CHECKS_LISTED],
        cursor=history[-2][0].seq if len(history) > _CHECKS_LISTED else None,
        past=[(job, verdicts_of(service, job.id)) for job, _ in reversed(recent)],
        total=len(every),
        totals={group: sum(row.groups[group] for row in every) for group in groups},
        found=len(found),
        counts={group: sum(row.groups[group] for row in found) for group in groups},
        page=visit.page_of([row for row in found if row.groups.get(visit.query("only"), True)]),
    )
