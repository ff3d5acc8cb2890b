"""Checks trusted Lean: a catalog's references, or plain files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import model_validator

from leanref.catalog.config import read_config
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Config
from leanref.catalog.schema import CONFIG
from leanref.errors import InputError, Problem
from leanref.export.receipt import RECEIPT, receipt
from leanref.files.hashing import json_line, sha256
from leanref.files.reading import is_plain_utf8
from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.blame import Blame
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request, Result
from leanref.jobs.lean_items import (
    EngineField,
    EnvironmentName,
    KeepProofs,
    KernelsField,
    LazyItems,
    LeanFile,
    LeanItem,
    MemoryMb,
    Timeout,
    chosen_limits,
    lean_plan,
    lean_text,
    project_of,
    require_within_limits,
    text_sha256,
    with_pins,
)
from leanref.jobs.lean_result import lean_result, with_details, with_mark_warnings
from leanref.jobs.proofs import kernels_of, with_proofs
from leanref.jobs.references import core_details, in_users_files, reference_data, select_cores
from leanref.jobs.view import view
from leanref.lean.checker import Checked
from leanref.lean.project.named import Environments
from leanref.lean.tasks import CheckFile, CheckReference
from leanref.lean.verdict import Diagnostic, not_passed


class CheckLean(Request):
    """One of: `files`; a `catalog`, with `only` to select cores; a `project`, with `paths` in it."""

    kind: Literal["check-lean"] = "check-lean"
    files: list[LeanFile] | None = None
    catalog: Sha256 | None = None
    only: list[str] | None = None
    project: Sha256 | None = None
    paths: list[str] | None = None
    kernels: KernelsField = ()
    keep_proofs: KeepProofs = False
    environment: EnvironmentName = None
    engine: EngineField = None
    timeout: Timeout = None
    memory_mb: MemoryMb = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {
            name
            for name in ("files", "catalog", "only", "project", "paths")
            if getattr(self, name) is not None
        }
        if given not in (
            {"files"},
            {"catalog"},
            {"catalog", "only"},
            {"project", "paths"},
            {"project", "files"},
        ):
            raise ValueError("give `files`, or `catalog` (and `only`), or `project` with `paths` or `files`")
        return self


class CheckItem(LeanItem):
    # What solvers are given, if that lacks some of the reference's text.
    task: str | None = None
    # Why a core has no reference.
    failure: Diagnostic | None = None

    # Release 0.1.0 named a file by its module, and not by its path.
    module: str | None = None

    def as_task(self) -> CheckFile | CheckReference:
        if self.source:
            return CheckReference(self.text or "", self.source, self.permitted, self.task)
        return CheckFile(self.text or "", self.permitted, self.path or self.module)


class _Job:
    """A request's items, and what its result says of them."""

    def __init__(self, request: CheckLean, objects: Objects) -> None:
        self.digest = request.catalog or request.project
        self.tree = Tree.load(self.digest, objects) if self.digest else Tree({}, objects)
        self.project = project_of(self.digest, objects)
        self.catalog = load_catalog(self.tree) if request.catalog else None
        self.inline = {file.id: file.source for file in request.files or ()}
        if self.catalog:
            self.config = self.catalog.config
            entries = [
                (core.id, reference_data(self.catalog, core))
                for core in select_cores(self.catalog, request.only)
            ]
        else:
            self.config = read_config(self.tree[CONFIG], CONFIG)[0] if CONFIG in self.tree else Config()
            entries = [(file.id, {"text": lean_text(file.source)}) for file in request.files or ()]
            entries += [(path, self._file(path)) for path in request.paths or ()]
        require_within_limits([(name, data.get("text", "")) for name, data in entries])
        limits = chosen_limits(
            self.config.limits, {"timeout": request.timeout, "memory_mb": request.memory_mb}
        )
        self.kernels = kernels_of(request.kernels, self.config.kernels)
        shared = {
            "kernels": self.kernels,
            "keep_proof": request.keep_proofs,
            "tree": self.digest,
            "permitted": sorted(self.config.permitted_axioms),
            "limits": limits,
            "engine": request.engine,
        }
        self.items = LazyItems(CheckItem, shared, entries)
        self._marked: dict[str, bool] = {}

    def _file(self, path: str) -> dict[str, Any]:
        if path not in self.tree:
            raise InputError(Problem("is not among the project's files", path))
        return {"text": self.project.text(path), "path": path}

    def hashes(self, item_id: str) -> dict[str, Any]:
        item, project = self.items[item_id], self.project
        hashes: dict[str, Any] = {"input_sha256": None if item.text is None else text_sha256(item.text)}
        data = project.data_named_in(item.text or "", item.path_in(project))
        if paths := [*project.files_behind(item.modules), *data]:
            hashes["modules_sha256"] = sha256(json_line({path: project.sha256_of(path) for path in paths}))
        if self.catalog:
            hashes["declaration"] = self.catalog.cores[item_id].row["declaration"]
            hashes["binding_sha256"] = self.catalog.cores[item_id].row.get("binding_sha256")
            hashes["compare_with_source"] = item.source.compare if item.source else True
        return hashes

    def place(self, item_id: str, diagnostic: Diagnostic) -> Diagnostic:
        if self.catalog:
            return in_users_files(self.catalog.cores[item_id], diagnostic)
        return diagnostic.model_copy(update={"file": diagnostic.file or item_id})

    def marked_files(self, item_id: str) -> list[str]:
        """The item's own file and those that it imports, if they were saved with a byte-order mark."""
        own = self.catalog.cores[item_id].row["source_file"] if self.catalog else item_id
        names = dict.fromkeys([own, *self.project.closure(self.items[item_id].modules).values()])
        for name in names.keys() - self._marked.keys():
            data = self.inline[name].encode() if name in self.inline else self.tree.get(name, b"")
            self._marked[name] = not is_plain_utf8(data)
        return [name for name in names if self._marked[name]]

    def source(self, name: str) -> str | None:
        return (
            self.tree.objects.put(self.inline[name].encode())
            if name in self.inline
            else self.tree.hashes.get(name)
        )


def input_hashes(request: CheckLean, objects: Objects) -> dict[str, dict[str, Any]]:
    """By item, what a result of this request would record of its inputs."""
    job = _Job(request, objects)
    return {name: job.hashes(name) for name in job.items}


class CheckLeanKind(Kind[CheckLean]):
    name = "check-lean"
    request = CheckLean
    uses_lean = True
    keep = False

    def scope(self, request: CheckLean) -> Literal["upload"]:
        return "upload"

    def plan(self, request: CheckLean, objects: Objects, environments: Environments) -> Plan:
        job = _Job(request, objects)
        pins = environments.pins_for(job.project, request.environment, is_catalog=bool(request.catalog))
        tree = with_pins(job.digest, pins, objects)
        return lean_plan(job.items, tree, objects, job.digest, *job.tree.hashes.values())

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        data = CheckItem.model_validate(item.data)
        if data.failure:
            return None
        return data.fingerprint(
            context,
            context.checker.limits(**data.limits),
            text=[data.text, data.task],
            target=[item.data.get("source"), data.path or data.module],
            policy=data.permitted,
        )

    def run(self, item: Item, context: Context) -> Outcome:
        data = CheckItem.model_validate(item.data)
        if data.failure:
            checked = Checked(not_passed("failed", "extraction", data.failure))
        else:
            checked = data.check(data.as_task(), context, context.checker.limits(**data.limits))
        return data.outcome(item.id, checked, context.objects)

    def assemble(self, request: CheckLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _Job(request, objects)
        head: dict[str, Any] = {
            "kind": self.name,
            "policy": {"permitted_axioms": sorted(job.config.permitted_axioms)},
        }
        if job.kernels:
            head["policy"]["kernels"] = job.kernels
        if catalog := job.catalog:
            is_subset = len(job.items) < sum(core.lean_enabled for core in catalog.cores.values())
            head["catalog"] = {"name": catalog.name, "version": catalog.version, "is_subset": is_subset}
        details = core_details(catalog) if catalog else {}
        blame, described = Blame(job.project, catalog.cores if catalog else None), []
        for outcome in sorted(outcomes, key=lambda outcome: outcome.id):
            blockers = {"blocked_by": names} if (names := blame.blocked_by(outcome)) else {}
            warned = with_mark_warnings(outcome, job.marked_files(outcome.id))
            described.append(with_details(warned, details.get(outcome.id, {}) | blockers))
        culprits = {"culprits": blame.culprits} if blame.culprits else {}
        result = lean_result(head, described, job.hashes, job.place, job.source, culprits)
        result = with_proofs(result, outcomes, objects)
        if catalog and (proof := receipt(catalog, view(result))):
            return replace(result, files={**result.files, RECEIPT: proof})
        return result


KIND = CheckLeanKind()
