"""Works out a job's description from its request. A job is described once, when a page first needs it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from leanref.catalog.schema import CORES, EXPORT_MANIFEST
from leanref.errors import InputError
from leanref.files.reading import read_json
from leanref.files.sealing import MANIFEST
from leanref.files.tree import Tree
from leanref.lean.project.files import LAKEFILES
from leanref.results.episodes import TASKS
from leanref.results.evaluation import PROBLEMS
from leanref.store import Store
from leanref.store.database import StoreError, storable
from leanref.store.descriptions import Description
from leanref.store.objects import Damaged
from leanref.store.records import SHORT_ID, JobRecord
from leanref.syntax.scanner import THEOREMS, Source
from leanref_service.access import Principal
from leanref_service.large import LARGE_BYTES, is_large
from leanref_service.service import Service

_LISTS_OF_TEXTS = ("files", "pairs", "snippets", "problems")
_FILES_NAMED = 3
_LONGEST_NAME = 300
# Only this many characters at the end of a target are searched for its theorem.
_SCANNED = 100_000
# The most jobs that one view of a page describes in order to catch up.
_AT_ONCE = 300
# A job must be listed even if what it was sent can no longer be read.
_UNREADABLE = (InputError, Damaged, StopIteration, LookupError, TypeError, ValueError)


def _name(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    return storable(value if len(value) <= _LONGEST_NAME else f"{value[:_LONGEST_NAME]}…")


def small_object(store: Store, digest: str | None) -> dict[str, Any]:
    """A stored JSON object. Empty if there is no `digest`, or it is too large to parse in this process."""
    data = store.objects.get_if_within(digest, LARGE_BYTES) if digest else None
    return {} if data is None or is_large(data) else dict(json.loads(data))


def _name_and_version(store: Store, digest: str) -> tuple[str | None, str | None]:
    about = read_json(store.objects.get(digest), CORES).value
    return _name(about["name"]), _name(about["version"])


@lru_cache(maxsize=1024)
def catalog_named(service: Service, digest: str) -> Description:
    """The description of a catalog. Empty for a tree that is no catalog, such as a plain Lake project."""
    store = service.store
    with suppress(*_UNREADABLE):
        tree = Tree.load(digest, store.objects)
        file = next(
            tree.hashes[path] for path in map(tree.in_folder, (CORES, EXPORT_MANIFEST)) if path in tree
        )
        if store.objects.sizes([file])[file] > LARGE_BYTES:
            name, version = service.large.call(digest, None, _name_and_version, file)
        else:
            name, version = _name_and_version(store, file)
        version = version if tree.in_folder(CORES) in tree else f"{version} export"
        return Description("catalog", name, version, digest) if name else Description()
    return Description()


@dataclass(frozen=True)
class CatalogForm:
    is_export: bool
    # Earlier releases made exports without their Lake project, and Lean can do nothing with those alone.
    runs_lean: bool


@lru_cache(maxsize=1024)
def form_of(service: Service, digest: str) -> CatalogForm:
    with suppress(*_UNREADABLE):
        tree = Tree.load(digest, service.store.objects)
        if tree.in_folder(CORES) not in tree:
            return CatalogForm(True, any(name in tree for name in LAKEFILES))
    return CatalogForm(False, True)


@lru_cache(maxsize=4096)
def is_partial(service: Service, request_sha256: str) -> bool:
    """Whether a check or a lint was asked for only some of its catalog's cores."""
    return bool(small_object(service.store, request_sha256).get("only"))


def _opening_of(service: Service, request: dict[str, Any]) -> Description:
    """For a `score-episodes` request, the description of the job that opened its run."""
    job = next(iter(service.store.jobs.with_result("open-episodes", request["frozen"])))
    return descriptions_of(service, [job])[job.seq]


def _episodes(service: Service, job: JobRecord, request: dict[str, Any]) -> Description:
    """Describes an `open-episodes` job. Names come from its summary, as its request may be too
    large to read.
    """
    names = {name: _name((job.summary or request).get(name)) for name in ("dataset", "model", "run_id")}
    dataset = Description("dataset", names["dataset"] or job.request_sha256[:SHORT_ID])
    found = catalog_named(service, request["catalog"]) if request.get("catalog") else dataset
    return replace(found, model=names["model"], run_id=names["run_id"])


def _source(service: Service, request: dict[str, Any]) -> Description:
    if digest := request.get("catalog"):
        return catalog_named(service, digest)
    if request["kind"] in ("grade-dataset", "publish-run"):
        digest = request.get("problems") or request["files"].get(PROBLEMS) or request["files"][TASKS]
        name, split = _name(request.get("dataset")) or digest[:SHORT_ID], _name(request.get("split"))
        return Description("dataset", name, None if split and name.endswith(split) else split, digest)
    if digest := request.get("reference"):
        return Description("export", digest[:SHORT_ID], None, digest)
    if digest := request.get("packet"):
        # A frozen run does not name its catalog, but the job that froze it does.
        manifest = Tree.load(digest, service.store.objects).hashes[MANIFEST]
        for job in service.store.jobs.with_result("prose-freeze", manifest):
            return replace(descriptions_of(service, [job])[job.seq], files=(), more_files=0)
    return Description()


def with_files(description: Description, names: Sequence[str]) -> Description:
    named = [_name(name) or "" for name in names[:_FILES_NAMED]]
    return replace(description, files=named, more_files=len(names) - len(named))


def _proof(request: dict[str, Any]) -> Description:
    names = [request.get("solution_name") or request.get("solution_path"), request.get("target_name")]
    commands = Source(request["target"][-_SCANNED:]).commands
    theorem = next((one.name for one in reversed(commands) if one.keyword in THEOREMS), None)
    return with_files(Description(theorem=_name(theorem)), list(filter(None, names)))


def describe(service: Service, job: JobRecord) -> Description:
    found = Description()
    with suppress(*_UNREADABLE):
        request = small_object(service.store, job.request_sha256)
        if job.kind == "open-episodes":
            return _episodes(service, job, request)
        if job.kind == "score-episodes":
            return replace(_opening_of(service, request), is_run=True)
        if job.kind == "episode-step":
            return with_files(found, [request["task"]])
        if job.kind == "grade-lean" and request.get("target"):
            return _proof(request)
        found = _source(service, request)
        texts = next((field for name in _LISTS_OF_TEXTS if isinstance(field := request.get(name), list)), [])
        paths = request.get("paths") or ()
        named = filter(None, map(request.get, ("problems_file", "samples_file")))
        found = with_files(found, [*(text["id"] for text in texts), *paths, *named])
        run = request
        if digest := request.get("run_metadata"):
            run = read_json(service.store.objects.get_if_within(digest, LARGE_BYTES) or b"{}", "run").value
        is_answered = any(request.get(field) for field in ("submissions", "samples", "adjudication"))
        is_answered |= job.kind == "publish-run"
        found = replace(
            found,
            run_id=_name(run.get("run_id")) or found.run_id,
            model=_name(run.get("model")) or found.model,
            is_run=is_answered and job.kind != "prose-freeze",
        )
    return found


def descriptions_of(service: Service, jobs: Sequence[JobRecord]) -> dict[int, Description]:
    """The jobs' descriptions, keyed by `seq`. Those that are missing are made and stored now."""
    known = service.store.descriptions.of(job.seq for job in jobs)
    if new := {job.seq: describe(service, job) for job in jobs if job.seq not in known}:
        waiting = {job.seq for job in jobs if job.kind == "open-episodes" and not job.finished}
        # Pages must still work if this cannot be stored, as on a full disk, when they are most needed.
        with suppress(StoreError):
            service.store.descriptions.add({seq: one for seq, one in new.items() if seq not in waiting})
    return known | new


def descriptions_for(
    principal: Principal, service: Service, jobs: Sequence[JobRecord]
) -> dict[int, Description]:
    """The jobs' descriptions, without what the principal may not see."""
    found = descriptions_of(service, jobs)
    return {
        job.seq: found[job.seq] if principal.sees_details(job) else replace(found[job.seq], theorem=None)
        for job in jobs
    }


def catch_up(service: Service) -> bool:
    """Describes some jobs that no page has shown yet, so that they can be found. Returns whether
    more remain.
    """
    lacking = service.store.descriptions.lacking(_AT_ONCE + 1)
    descriptions_of(service, lacking[:_AT_ONCE])
    return len(lacking) > _AT_ONCE
