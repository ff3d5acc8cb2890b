"""Plans a prose run before it is made, and freezes its responses and rubric before they are marked."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from leanref.catalog import admission
from leanref.catalog.model import Catalog
from leanref.catalog.validate import is_lean_only
from leanref.errors import InputError, Problem, TooLarge
from leanref.files.fields import Problems
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import parse_timestamp, read_json
from leanref.files.sealing import MANIFEST
from leanref.limits import MIB
from leanref.settings import input_limits
from leanref.tracks.prose import packet as packets
from leanref.tracks.prose.attachments import attachment_files
from leanref.tracks.prose.frozen import load_frozen
from leanref.tracks.prose.worksheet import blank_worksheet
from leanref.tracks.run import METADATA, read_run

PLAN_FILE = "plan.json"
TEMPLATE = "adjudication-template.json"
_CLOCK_SKEW = timedelta(minutes=5)


def _packet(catalog: Catalog, metadata: bytes, submissions: bytes) -> dict[str, Any]:
    found = admission.core_statuses(catalog)
    barred = {id: status.refusal for id, status in found.items() if not status.admitted}
    barred |= {id: "has the Lean track alone" for id, core in catalog.cores.items() if is_lean_only(core.row)}
    rules = packets.rules((core.row for core in catalog.cores.values()), catalog.split, barred)
    run = read_run(metadata, submissions, rules)
    return {
        "schema_version": 1,
        "name": f"{catalog.name} prose run",
        "catalog_version": catalog.version,
        "split": catalog.split,
        "run_metadata": run.metadata,
        "reference_cores": [dict(catalog.cores[id].row) for id in run.selected],
        "editorial_evidence": admission.summary(catalog, {id: found[id] for id in run.selected}),
        "responses": run.responses,
        "warning": catalog.wording.get("prose.warning", packets.DEFAULT_WARNING),
    }


def plan_files(catalog: Catalog, metadata: bytes) -> dict[str, bytes]:
    packet = _packet(catalog, metadata, b"")
    return {PLAN_FILE: packets.plan(packet), packets.PROMPTS: packets.prompts(packet)}


def _read_registered_plan(plan: bytes, plan_sha256: str) -> dict[str, Any]:
    value = read_json(plan, "plan").value
    if not isinstance(value, dict) or sha256(pretty(value)) != plan_sha256:
        raise InputError(Problem(f"does not have the hash that was kept for it, {plan_sha256}", "plan"))
    return value


def planned_metadata(plan: bytes, plan_sha256: str) -> bytes:
    """The metadata that a plan fixed."""
    metadata = _read_registered_plan(plan, plan_sha256).get("run_metadata")
    if not isinstance(metadata, dict):
        raise InputError(Problem("has no run_metadata", "plan"))
    return pretty(metadata)


def future_problems(metadata: bytes) -> Iterator[Problem]:
    """Yields a problem if the metadata, which must be valid, is dated in the future.

    Such a run could not be scored, since no worksheet may be older than its run.
    """
    document, now = read_json(metadata, METADATA), datetime.now(UTC)
    if parse_timestamp(document.value["created_at"]) > now + _CLOCK_SKEW:
        cause = f"created_at is in the future: it is now {now.isoformat(timespec='seconds')}"
        yield document.problem(f"{cause}; check its date and time zone", ["created_at"])


def _require_within_limits(files: Mapping[str, bytes]) -> None:
    settings = input_limits()
    for name, data in files.items():
        if len(data) > settings.max_request_mb * MIB:
            raise TooLarge(Problem(f"would be larger than the limit of {settings.max_request_mb} MiB", name))
    if sum(map(len, files.values())) > settings.max_catalog_mb * MIB:
        raise TooLarge(f"the frozen run would be larger than the limit of {settings.max_catalog_mb} MiB")


def freeze(
    catalog: Catalog,
    metadata: bytes,
    submissions: bytes,
    plan: tuple[bytes, str] | None = None,
    attachments: Mapping[str, bytes] | None = None,
) -> dict[str, bytes]:
    """Builds the files of a frozen run. `plan` is a plan's bytes, and the hash that was kept separately."""
    problems = Problems()
    with problems.collect():
        packet = _packet(catalog, metadata, submissions)
    with problems.collect():
        registered = _read_registered_plan(*plan) if plan else None
    problems.refuse()
    if plan and registered is not None:
        fresh = packets.plan(packet)
        if sha256(fresh) != plan[1]:
            now = read_json(fresh, "plan").value
            changed = sorted(
                k for k in {*now, *registered} if pretty(now.get(k)) != pretty(registered.get(k))
            )
            raise InputError(
                Problem(f"is not the plan of this run: it differs in {', '.join(changed)}", "plan")
            )
        packet |= {"schema_version": 2, "registered_plan_sha256": plan[1]}
    files = packets.sealed_files(packet, catalog.wording.get("prose.purpose"))
    files |= attachment_files(attachments or {}, files[MANIFEST])
    # Scoring reads the files under the same limits. A run that it could not open must not use up its run_id.
    _require_within_limits(files)
    return {**files, TEMPLATE: pretty(blank_worksheet(load_frozen(files)))}
