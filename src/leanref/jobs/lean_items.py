"""What the two Lean kinds share: the form of their items, and how one is planned and run."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from leanref.errors import Fault, InputError, Problem, TooLarge
from leanref.files.hashing import json_line, lf, sha256
from leanref.files.tree import Objects, Tree
from leanref.jobs.kind import Context, Item, Outcome, Plan
from leanref.jobs.proofs import MAX_KEPT_PROOFS, keep_proof
from leanref.lean.checker import Checked, Terms
from leanref.lean.kernels.registry import KernelName, find_kernel
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.files import Project
from leanref.lean.project.installs import tag_of
from leanref.lean.project.named import Name
from leanref.lean.tasks import Source, Task
from leanref.limits import MIB, Limits
from leanref.resources import source_sha256
from leanref.settings import EngineChoice, load_settings
from leanref.syntax.header import parse_header

Timeout = Annotated[float | None, Field(gt=0, le=86_400, description="seconds for each item")]
MemoryMb = Annotated[int | None, Field(ge=256, le=4 * MIB, description="MiB for each item")]
EnvironmentName = Annotated[Name | None, Field(description="one of those that /v1/environments lists")]
EngineField = Annotated[EngineChoice | None, Field(description="by default, the worker's choice")]
KernelsField = Annotated[
    tuple[KernelName, ...], Field(max_length=8, description="outside kernels that have to accept a proof too")
]
KeepProofs = Annotated[bool, Field(description="keep each passing proof, in lean4export's format, as a file")]


class LeanFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Annotated[str, StringConstraints(min_length=1, max_length=1000)]
    source: str


def lean_text(source: str) -> str:
    """A text as it is checked and hashed, however it was saved."""
    return lf(source).lstrip("\ufeff")


def text_sha256(text: str) -> str:
    """The hash of a checked text, whatever an editor did to its end."""
    return sha256(text.rstrip(" \n") + "\n")


def require_within_limits(texts: Sequence[tuple[str, str]]) -> None:
    """Refuses too many texts, an oversized one, and ids that repeat."""
    settings = load_settings()
    if not texts:
        raise InputError("there is nothing to check")
    if len(texts) > settings.max_items:
        raise TooLarge(f"{len(texts):,} items are more than the limit of {settings.max_items:,} for a job")
    seen: set[str] = set()
    for name, text in texts:
        if len(text.encode()) > settings.max_lean_file_mb * MIB:
            raise TooLarge(Problem(f"is larger than the limit of {settings.max_lean_file_mb} MiB", name))
        if name in seen:
            raise InputError(Problem("this id is given twice", name))
        seen.add(name)


def project_of(tree: str | None, objects: Objects) -> Project:
    return Project(Tree.load(tree, objects) if tree else {})


def with_pins(digest: str | None, pins: Mapping[str, str], objects: Objects) -> str | None:
    """The tree that items are checked in: the request's own, with an environment's files added."""
    if not pins:
        return digest
    own = Tree.load(digest, objects).hashes if digest else {}
    return Tree({**own, **{path: objects.put(text.encode()) for path, text in pins.items()}}, objects).save()


class LeanItem(BaseModel):
    """An item's data as it is queued. What an earlier release queued has to keep its meaning."""

    tree: str | None
    permitted: tuple[str, ...]
    limits: dict[str, Any]
    # A file's text, a target's, or with `source` a core's reference.
    text: str | None = None
    source: Source | None = None
    path: str | None = None
    engine: EngineChoice | None = None
    # The object that lists the project's modules which the whole job imports.
    job_modules: str | None = None
    # The same for the items of a job that has several, and no other's.
    job: str | None = None
    kernels: tuple[str, ...] = ()
    keep_proof: bool = False

    @property
    def modules(self) -> list[str]:
        return [*parse_header(self.text or "").modules, *([self.source.module] if self.source else [])]

    @property
    def trusted_modules(self) -> list[str]:
        """Those that Lake may build in one run with the rest of the job's."""
        return self.modules

    def path_in(self, project: Project) -> str | None:
        return project.path_of(self.source.module) if self.source else self.path

    def queued(self, name: str) -> Item:
        return Item(name, self.model_dump(mode="json", exclude_defaults=True))

    def fingerprint(self, context: Context, limits: Limits, **parts: Any) -> dict[str, str] | None:
        limits = context.within_ceiling(limits)
        kernels = [find_kernel(name, context.checker.settings) for name in self.kernels]
        if self.keep_proof or None in kernels:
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

    def check(
        self, task: Task, context: Context, limits: Limits, setup_timeout: float | None = None
    ) -> Checked:
        def job_modules() -> list[str]:
            return json.loads(context.objects.get(self.job_modules)) if self.job_modules else []

        terms = Terms(
            context.within_ceiling(limits),
            context.cancel,
            setup_timeout,
            self.engine,
            job_modules,
            self.job,
            self.kernels,
            self.keep_proof,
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
        if checked.export:
            execution["proof"] = keep_proof(checked.export, objects)
        data = {
            "axioms": verdict.axioms,
            "diagnostics": [diagnostic.model_dump(exclude_none=True) for diagnostic in verdict.diagnostics],
            "sorries": [sorry.model_dump() for sorry in verdict.sorries],
            "conditions": conditions,
            "execution": execution,
            "toolchain": checked.toolchain or project_of(self.tree, objects).toolchain,
        }
        return Outcome(item_id, verdict.name, verdict.reason, data, retry=verdict.reason == "sandbox")


AnyItem = TypeVar("AnyItem", bound=LeanItem)


class LazyItems(Mapping[str, AnyItem]):
    """A job's items, each made when it is asked for: 100,000 at once would take 165 MB."""

    def __init__(
        self, model: type[AnyItem], shared: dict[str, Any], own: Iterable[tuple[str, dict[str, Any]]]
    ) -> None:
        self._model, self._shared, self._own = model, shared, dict(own)

    def __getitem__(self, name: str) -> AnyItem:
        return self._model.model_validate(self._shared | self._own[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._own)

    def __len__(self) -> int:
        return len(self._own)


def lean_plan(items: Mapping[str, LeanItem], tree: str | None, objects: Objects, *inputs: str | None) -> Plan:
    project = project_of(tree, objects)
    if len(items) > MAX_KEPT_PROOFS and next(iter(items.values())).keep_proof:
        raise TooLarge(f"proofs are kept for a job of up to {MAX_KEPT_PROOFS} items, not of {len(items):,}")
    modules = {name: item.modules for name, item in items.items()}
    own = sorted(
        filter(project.path_of, {module for item in items.values() for module in item.trusted_modules})
    )
    listed = objects.put(json_line(own)) if own else None
    job = secrets.token_hex(8) if len(items) > 1 else None
    queued = [
        items[name].model_copy(update={"tree": tree, "job_modules": listed, "job": job}).queued(name)
        for name in sorted(items, key=lambda name: modules[name])
    ]
    files = project.files.hashes.values() if isinstance(project.files, Tree) else ()
    needed = frozenset([*files, *filter(None, [tree, listed, *inputs])])
    return Plan(queued, needed, environment_name(project), tag_of(project.toolchain))


def chosen_limits(*choices: Mapping[str, Any]) -> dict[str, Any]:
    """The limits that a catalog or a request sets, the later winning. The worker's settings give the rest."""
    pairs = (pair for choice in choices for pair in choice.items())
    return {name: value for name, value in pairs if name in Limits.model_fields and value is not None}
