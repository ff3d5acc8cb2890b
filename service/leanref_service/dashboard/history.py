"""Chooses the check that stands for a catalog's version, and the earlier checks to compare it with."""

from collections.abc import Iterator
from typing import Any

from leanref.store.descriptions import Description
from leanref.store.records import JobRecord
from leanref_service.dashboard.describing import form_of, is_partial
from leanref_service.service import Service

Check = tuple[JobRecord, Description]

_AT_ONCE = 20


def completed(service: Service, before: int | None = None, **having: Any) -> Iterator[Check]:
    """Yields the completed jobs on catalogs that match `having`, the latest first, reading as it goes."""
    while page := service.store.descriptions.completed(_AT_ONCE, before, source="catalog", **having):
        yield from page
        before = page[-1][0].seq


def fullest(service: Service, digest: str, kind: str = "check-lean") -> Check | None:
    """A version's latest check of all its cores; if there is none, the check with the most cores."""
    partial = []
    for job, sent in completed(service, kind=kind, sha256=digest):
        if not is_partial(service, job.request_sha256):
            return job, sent
        partial.append((job, sent))
    return max(partial, key=lambda check: check[0].total, default=None)


def earlier_checks(service: Service, check: JobRecord, about: Description) -> Iterator[JobRecord]:
    """Earlier checks of the catalog's other versions, the latest first.

    An export may hold only part of its catalog, so it is compared only with exports.
    """
    is_export = form_of(service, about.sha256).is_export
    for job, sent in completed(service, check.seq, kind="check-lean", name=about.name):
        if sent.sha256 != about.sha256 and form_of(service, sent.sha256).is_export == is_export:
            yield job


def baseline_of(service: Service, check: JobRecord, about: Description) -> JobRecord | None:
    """The latest check of all of another version's cores; if there is none, the latest partial one."""
    latest = None
    for job in earlier_checks(service, check, about):
        if not is_partial(service, job.request_sha256):
            return job
        latest = latest or job
    return latest
