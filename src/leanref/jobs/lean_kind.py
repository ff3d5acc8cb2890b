"""What the kinds that run Lean share: how a request is read, and how its items are planned and run."""

import secrets
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, TypeVar, cast

from pydantic import Field

from leanref.catalog.config import read_config
from leanref.catalog.load import load_catalog
from leanref.catalog.schema import CONFIG
from leanref.errors import InputError, Problem, TooLarge
from leanref.files.fields import FROM_A_LIST
from leanref.files.hashing import json_line
from leanref.files.tree import Objects, Tree
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request
from leanref.jobs.lean_items import LeanItem, chosen_limits
from leanref.jobs.proofs import MAX_KEPT_PROOFS
from leanref.lean.kernels.registry import KernelName
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.files import Project
from leanref.lean.project.installs import tag_of
from leanref.lean.project.named import Environments, Name
from leanref.limits import MIB
from leanref.settings import EngineChoice, Settings

KernelsField = Annotated[
    tuple[KernelName, ...],
    Field(max_length=8, description="The names of outside kernels that must also accept each proof."),
    FROM_A_LIST,
]
KeepProofs = Annotated[
    bool, Field(description="Keep each passing proof as a file of the result, in lean4export's format.")
]


class LeanRequest(Request):
    """The fields that every request to run Lean has."""

    environment: Name | None = Field(
        None, description="The name of the Lean environment to run in, as `GET /v1/environments` lists it."
    )
    engine: EngineChoice | None = Field(
        None, description="How texts are compiled; by default the worker's settings decide."
    )
    timeout: float | None = Field(
        None, gt=0, le=86_400, description="The seconds of CPU time that each item may use."
    )
    memory_mb: int | None = Field(
        None, ge=256, le=4 * MIB, description="The memory that each item may use, in MiB."
    )

    @property
    def limits(self) -> dict[str, Any]:
        return chosen_limits({"timeout": self.timeout, "memory_mb": self.memory_mb})


R = TypeVar("R", bound=LeanRequest)
AnyItem = TypeVar("AnyItem", bound=LeanItem)
# An item's id, and the fields that it does not share with the others.
Entry = tuple[str, dict[str, Any]]


class LeanJob(Mapping[str, AnyItem]):
    """A request with its files opened, as a mapping from ids to items.

    Each item is made only when it is asked for, since 100,000 at once would take 165 MB. A subclass lists the
    items in `entries`, and puts the fields that they have in common in `shared`.
    """

    item: type[AnyItem]
    entries: list[Entry]

    def __init__(self, request: LeanRequest, objects: Objects) -> None:
        catalog = vars(request).get("catalog")
        self.digest: str | None = catalog or vars(request).get("project")
        self.tree = tree = Tree.load(self.digest, objects) if self.digest else Tree({}, objects)
        self.project = Project(tree)
        self.catalog = load_catalog(tree) if catalog else None
        self.config = self.catalog.config if self.catalog else read_config(tree.get(CONFIG), CONFIG)[0]
        self.shared: dict[str, Any] = {
            "tree": self.digest,
            "permitted": sorted(self.config.permitted_axioms),
            "limits": chosen_limits(self.config.limits, request.limits),
            "engine": request.engine,
        }

    @cached_property
    def _fields_by_id(self) -> dict[str, dict[str, Any]]:
        return dict(self.entries)

    def __getitem__(self, name: str) -> AnyItem:
        return self.item.model_validate(self.shared | self._fields_by_id[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields_by_id)

    def __len__(self) -> int:
        return len(self._fields_by_id)

    def require_within_limits(self, settings: Settings) -> None:
        """Refuses too many texts, an oversized one, and ids that repeat."""
        if not (count := len(self.entries)):
            raise InputError("there is nothing to check")
        if count > settings.max_items:
            raise TooLarge(f"{count:,} items are more than the limit of {settings.max_items:,} for a job")
        if count > MAX_KEPT_PROOFS and self.shared.get("keep_proof"):
            raise TooLarge(f"proofs are kept for a job of up to {MAX_KEPT_PROOFS} items, not of {count:,}")
        seen: set[str] = set()
        for name, own in self.entries:
            for text in (own.get("text"), own.get("answer")):
                require_short(name, text or "", settings.max_lean_file_mb)
            if name in seen:
                raise InputError(Problem("this id is given twice", name))
            seen.add(name)


def require_short(name: str, text: str, limit_mb: int) -> None:
    if len(text.encode()) > limit_mb * MIB:
        raise TooLarge(Problem(f"is larger than the limit of {limit_mb} MiB", name))


class LeanKind(Kind[R]):
    """A kind whose items run Lean. A subclass names its `LeanJob` class, and assembles the result."""

    uses_lean = True
    keep = False
    # The `LeanJob` subclass that turns this kind's requests into items.
    job: type[LeanJob[Any]]

    def plan(self, request: R, objects: Objects, environments: Environments) -> Plan:
        job = self.job(request, objects)
        job.require_within_limits(environments.settings)
        # Items are checked in the request's own tree, with an environment's files added.
        pins = environments.pins_for(job.project, request.environment, is_catalog=bool(job.catalog))
        added = {path: objects.put(text.encode()) for path, text in pins.items()}
        tree = Tree({**job.tree.hashes, **added}, objects) if pins else job.tree
        digest, project = tree.save() if pins else job.digest, Project(tree)
        trusted = {module for item in job.values() for module in item.trusted_modules}
        own = sorted(filter(project.path_of, trusted))
        listed = objects.put(json_line(own)) if own else None
        group = secrets.token_hex(8) if len(job) > 1 else None
        fields = {"tree": digest, "job_modules": listed, "job": group}
        order = sorted(job, key=lambda name: job[name].modules)
        items = [job[name].model_copy(update=fields).queued(name) for name in order]
        inputs = filter(None, [job.digest, digest, listed, *job.tree.hashes.values(), *added.values()])
        return Plan(items, frozenset(inputs), environment_name(project), tag_of(project.toolchain))

    def _item(self, item: Item) -> LeanItem:
        return cast(LeanItem, self.job.item.model_validate(item.data))

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        return self._item(item).fingerprint(context)

    def run(self, item: Item, context: Context) -> Outcome:
        return self._item(item).run(item.id, context)
