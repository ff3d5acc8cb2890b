"""One item of a Lean job: its form in the queue, its key in the cache, and its outcome."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from leanref.errors import Fault
from leanref.files.hashing import json_line, sha256
from leanref.files.tree import Objects, Tree
from leanref.jobs.kind import Context, Item, Outcome
from leanref.jobs.proofs import keep_proof
from leanref.lean.checker import Checked, Checker, Terms
from leanref.lean.kernels.registry import find_kernel
from leanref.lean.project.files import Project
from leanref.lean.tasks import LeanTask, SourceTheorem
from leanref.lean.verdict import Diagnostic
from leanref.limits import Limits
from leanref.resources import source_sha256
from leanref.settings import EngineChoice
from leanref.syntax.header import parse_header


class LeanFile(BaseModel):
    """A Lean text that is sent in the request itself."""

    model_config = ConfigDict(extra="forbid")

    id: Annotated[str, StringConstraints(min_length=1, max_length=1000)] = Field(
        description="A name for the text, unique in the job, which becomes its item's id."
    )
    source: str = Field(description="The Lean text.")


def text_sha256(text: str) -> str:
    """The hash of a checked text. It ignores spaces and newlines at the end, which editors often change."""
    return sha256(text.rstrip(" \n") + "\n")


class LeanItem(BaseModel):
    """An item's data as it is queued. Fields must keep their meaning: an older release may have queued it."""

    tree: str | None
    permitted: tuple[str, ...]
    limits: dict[str, Any]
    # The text of a file or a target. If `source` is set, it is the reference of that source theorem's core.
    text: str | None = None
    source: SourceTheorem | None = None
    path: str | None = None
    engine: EngineChoice | None = None
    # The hash of a stored list of the project's own modules that any item of the job imports.
    job_modules: str | None = None
    # A random id that the items of one job share. A job with a single item has none.
    job: str | None = None
    kernels: tuple[str, ...] = ()
    keep_proof: bool = False
    stop_at_first_error: bool = False
    # Why a core has no reference, and so nothing to run.
    failure: Diagnostic | None = None

    @property
    def modules(self) -> list[str]:
        return [*parse_header(self.text or "").modules, *([self.source.module] if self.source else [])]

    @property
    def trusted_modules(self) -> list[str]:
        """The imported modules that are trusted, so that Lake may build them together for the whole job."""
        return self.modules

    def path_in(self, project: Project) -> str | None:
        return project.path_of(self.source.module) if self.source else self.path

    def queued(self, name: str) -> Item:
        return Item(name, self.model_dump(mode="json", exclude_defaults=True))

    def _project(self, objects: Objects) -> Project:
        return Project(Tree.load(self.tree, objects) if self.tree else {})

    def granted(self, checker: Checker) -> Limits:
        """The limits that this item gets, before its token's ceiling is applied."""
        return checker.limits(**self.limits)

    @abstractmethod
    def cache_parts(self) -> dict[str, Any]:
        """The item's `text`, `target` and `policy` for the cache key. `fingerprint` adds the other parts."""

    @abstractmethod
    def run(self, item_id: str, context: Context) -> Outcome: ...

    def fingerprint(self, context: Context) -> dict[str, str] | None:
        limits, parts = context.within_ceiling(self.granted(context.checker)), self.cache_parts()
        kernels = [find_kernel(name, context.checker.settings) for name in self.kernels]
        if self.failure or self.keep_proof or None in kernels:
            return None
        if kernels:
            parts["kernels"] = {kernel.name: kernel.sha256 for kernel in kernels if kernel}
        try:
            workspace = context.checker.machine.workspace(self.tree, context.objects)
        except Fault:
            return None  # Running the item will say what is missing.
        shared = workspace.fingerprint(self.modules, self.text or "", self.path_in(workspace.project))
        parts |= {"limits": limits.model_dump(), "engine": self.engine or context.checker.settings.engine}
        return (
            shared
            | {"leanref": source_sha256()}
            | {name: sha256(json_line(part)) for name, part in parts.items()}
        )

    def check(self, task: LeanTask, context: Context, setup_timeout: float | None = None) -> Checked:
        def job_modules() -> list[str]:
            return json.loads(context.objects.get(self.job_modules)) if self.job_modules else []

        terms = Terms(
            context.within_ceiling(self.granted(context.checker)),
            context.cancel,
            setup_timeout,
            self.engine,
            job_modules,
            self.job,
            self.kernels,
            self.keep_proof,
            self.stop_at_first_error,
        )
        return context.checker.check(
            task, lambda: context.checker.machine.workspace(self.tree, context.objects), terms
        )

    def outcome(self, item_id: str, checked: Checked, objects: Objects) -> Outcome:
        verdict, conditions = checked.verdict, dict(checked.conditions)
        shown = verdict.model_dump(include={"holes", "answers", "statement"})
        execution = checked.execution | {name: some for name, some in shown.items() if some}
        if verdict.answers:
            conditions["answer_checked"] = verdict.answer_checked
        if verdict.answer_id:
            conditions["answer_id"] = verdict.answer_id
        if verdict.statement:
            conditions["statement_sha256"] = verdict.statement.whole_sha256
        if verdict.meaning:
            conditions["meaning_sha256"] = verdict.meaning
        if checked.export:
            execution["proof"] = keep_proof(checked.export, objects)
        data = {
            "axioms": verdict.axioms,
            "diagnostics": [diagnostic.model_dump(exclude_none=True) for diagnostic in verdict.diagnostics],
            "sorries": [sorry.model_dump() for sorry in verdict.sorries],
            "conditions": conditions,
            "execution": execution,
            "toolchain": checked.toolchain or self._project(objects).toolchain,
        }
        return Outcome(item_id, verdict.name, verdict.reason, data, retry=verdict.reason == "sandbox")


def chosen_limits(*choices: Mapping[str, Any]) -> dict[str, Any]:
    """Merges the limits of a catalog and a request; later ones win. The worker's settings give the rest."""
    pairs = (pair for choice in choices for pair in choice.items())
    return {name: value for name, value in pairs if name in Limits.model_fields and value is not None}
