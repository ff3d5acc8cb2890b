"""`check-lean`: checks trusted Lean, which is a catalog's references or plain files."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from leanref.catalog.open_problems import open_problems
from leanref.errors import InputError, Problem
from leanref.export.receipt import RECEIPT, receipt
from leanref.files.hashing import json_line, lean_text, sha256
from leanref.files.reading import is_plain_utf8
from leanref.files.tree import Objects, Sha256
from leanref.jobs.blame import Blame
from leanref.jobs.kind import Context, Outcome, Result
from leanref.jobs.lean_items import LeanFile, LeanItem, text_sha256
from leanref.jobs.lean_kind import KeepProofs, KernelsField, LeanJob, LeanKind, LeanRequest
from leanref.jobs.lean_result import lean_result, with_details, with_mark_warnings
from leanref.jobs.proofs import kernels_of, with_proofs
from leanref.jobs.references import core_details, in_users_files, is_compared, reference_data, select_cores
from leanref.jobs.view import view
from leanref.lean.checker import Checked
from leanref.lean.tasks import CheckFile, CheckReference
from leanref.lean.verdict import Diagnostic, not_passed


class CheckLean(LeanRequest):
    """Checks that trusted Lean compiles, and rests only on permitted axioms.

    Give `files`; or a `catalog`, perhaps with `only`; or a `project` with either `paths` or `files`.

    It needs the scope `upload`.
    """

    kind: Literal["check-lean"] = Field("check-lean", description="Always `check-lean`.")
    files: list[LeanFile] | None = Field(
        None, description="Lean texts to check as separate files, each with an `id` and a `source`."
    )
    catalog: Sha256 | None = Field(
        None, description="The hash of an uploaded catalog whose references are to be checked."
    )
    only: list[str] | None = Field(
        None, description="The ids of the catalog's cores to check; by default all that have Lean."
    )
    project: Sha256 | None = Field(
        None, description="The hash of the uploaded Lake project in which `paths` or `files` are checked."
    )
    paths: list[str] | None = Field(None, description="The paths, within `project`, of the files to check.")
    kernels: KernelsField = ()
    keep_proofs: KeepProofs = False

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
    # The task as solvers are given it, if it leaves out some of the reference's text.
    task: str | None = None
    # Release 0.1.0 named a file by its module, and not by its path.
    module: str | None = None

    def as_task(self) -> CheckFile | CheckReference:
        if self.source:
            return CheckReference(self.text or "", self.source, self.permitted, self.task)
        return CheckFile(self.text or "", self.permitted, self.path or self.module)

    def cache_parts(self) -> dict[str, Any]:
        target = [self.source and asdict(self.source), self.path or self.module]
        return {"text": [self.text, self.task], "target": target, "policy": self.permitted}

    def run(self, item_id: str, context: Context) -> Outcome:
        refused = self.failure and Checked(not_passed("failed", "extraction", self.failure))
        return self.outcome(item_id, refused or self.check(self.as_task(), context), context.objects)


class _CheckJob(LeanJob[CheckItem]):
    """A request's items, and what its result says of them."""

    item = CheckItem

    def __init__(self, request: CheckLean, objects: Objects) -> None:
        super().__init__(request, objects)
        self.inline = {file.id: file.source for file in request.files or ()}
        if catalog := self.catalog:
            cores, self.open_problems = select_cores(catalog, request.only), open_problems(catalog)
            self.entries = [(core.id, reference_data(catalog, core, self.open_problems)) for core in cores]
        else:
            self.entries = [(file.id, {"text": lean_text(file.source)}) for file in request.files or ()]
            self.entries += [(path, self._file(path)) for path in request.paths or ()]
        self.kernels = kernels_of(request.kernels, self.config.kernels)
        self.shared |= {"kernels": self.kernels, "keep_proof": request.keep_proofs}
        self._marked: dict[str, bool] = {}

    def _file(self, path: str) -> dict[str, Any]:
        if path not in self.tree:
            raise InputError(Problem("is not among the project's files", path))
        return {"text": self.project.text(path), "path": path}

    def hashes(self, item_id: str) -> dict[str, Any]:
        item, project = self[item_id], self.project
        hashes: dict[str, Any] = {"input_sha256": None if item.text is None else text_sha256(item.text)}
        data = project.data_named_in(item.text or "", item.path_in(project))
        if paths := [*project.files_behind(item.modules), *data]:
            hashes["modules_sha256"] = sha256(json_line({path: project.sha256_of(path) for path in paths}))
        if self.catalog:
            hashes["declaration"] = self.catalog.cores[item_id].row["declaration"]
            hashes["binding_sha256"] = self.catalog.cores[item_id].row.get("binding_sha256")
            hashes["compare_with_source"] = is_compared(self.catalog, self.catalog.cores[item_id])
        return hashes

    def place(self, item_id: str, diagnostic: Diagnostic) -> Diagnostic:
        if self.catalog:
            return in_users_files(self.catalog.cores[item_id], diagnostic)
        return diagnostic.model_copy(update={"file": diagnostic.file or item_id})

    def with_hint(self, outcome: Outcome) -> Outcome:
        core = self.catalog.cores[outcome.id] if self.catalog and outcome.reason == "sorry" else None
        if not (core and core.is_unproved) or core.id in self.open_problems:
            return outcome
        message = 'if this is an open problem, give its core "open_problem": true, or accept it in a review'
        diagnostics = [*outcome.data["diagnostics"], {"severity": "warning", "message": message}]
        return replace(outcome, data={**outcome.data, "diagnostics": diagnostics})

    def marked_files(self, item_id: str) -> list[str]:
        """The files that were saved with a byte-order mark, among the item's own and those it imports."""
        own = self.catalog.cores[item_id].row["source_file"] if self.catalog else item_id
        names = dict.fromkeys([own, *self.project.closure(self[item_id].modules).values()])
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
    """The hashes of each item's inputs, as a result of this request would record them. No Lean runs."""
    job = _CheckJob(request, objects)
    return {name: job.hashes(name) for name in job}


class CheckLeanKind(LeanKind[CheckLean]):
    name = "check-lean"
    request = CheckLean
    job = _CheckJob

    def scope(self, request: CheckLean) -> Literal["upload"]:
        return "upload"

    def assemble(self, request: CheckLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _CheckJob(request, objects)
        head: dict[str, Any] = {
            "kind": self.name,
            "policy": {"permitted_axioms": sorted(job.config.permitted_axioms)},
        }
        if job.kernels:
            head["policy"]["kernels"] = job.kernels
        if catalog := job.catalog:
            is_subset = len(job) < sum(core.lean_enabled for core in catalog.cores.values())
            head["catalog"] = {"name": catalog.name, "version": catalog.version, "is_subset": is_subset}
        details = core_details(catalog) if catalog else {}
        blame, described = Blame(job.project, catalog.cores if catalog else None), []
        for outcome in sorted(outcomes, key=lambda outcome: outcome.id):
            blockers = {"blocked_by": names} if (names := blame.blocked_by(outcome)) else {}
            warned = with_mark_warnings(job.with_hint(outcome), job.marked_files(outcome.id))
            described.append(with_details(warned, details.get(outcome.id, {}) | blockers))
        culprits = {"culprits": blame.culprits} if blame.culprits else {}
        result = lean_result(head, described, job.hashes, job.place, job.source, culprits)
        result = with_proofs(result, outcomes, objects)
        if catalog and (proof := receipt(catalog, view(result))):
            return replace(result, files={**result.files, RECEIPT: proof})
        return result


KIND = CheckLeanKind()
