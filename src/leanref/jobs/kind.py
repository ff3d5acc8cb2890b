"""What a kind of job is: plan, run and assemble. A kind knows no HTTP, Celery or SQL."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from leanref.files.tree import Objects
from leanref.lean.project.named import Environments
from leanref.lean.verdict import VerdictName
from leanref.limits import Limits

if TYPE_CHECKING:
    from leanref.lean.checker import Checker


class Request(BaseModel):
    """The body of a job. A subclass adds `kind: Literal[...]` and names its inputs by hash."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Item:
    """One unit of work. `data` is JSON, and with the objects it names is all that `run` needs."""

    id: str
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    # The items in the best order to run them: those that share a header are next to each other.
    items: Sequence[Item]
    # Every object that the job reads, trees' files included, so that pruning spares them.
    inputs: frozenset[str] = frozenset()
    # The prepared Lake dependencies that a worker must hold.
    environment: str | None = None
    # The tag of the Lean that a worker must have.
    toolchain: str | None = None
    # A name and a content's hash. Once the job is accepted, no other content may take that name.
    claim: tuple[str, str] | None = None
    # Whether pruning must spare this job, even though it removes others of its kind.
    keep: bool = False


@dataclass(frozen=True)
class Outcome:
    """What running one item gave. `dataclasses.asdict` makes it JSON."""

    id: str
    # None for kinds without Lean.
    verdict: VerdictName | None = None
    reason: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    # Whether the outcome is a fault of leanref's, so that the item should be tried again.
    retry: bool = False
    cached: bool = False
    # Why the item was checked afresh, rather than answered from the cache.
    rechecked: str | None = None


@dataclass(frozen=True)
class Result:
    """The files that a job leaves. `result_sha256` is the hash of `files[main]`, which is JSON."""

    files: Mapping[str, bytes]
    main: str
    # A few counts that hold no gold answer, so that any reader may see them.
    summary: Mapping[str, Any]


@dataclass(frozen=True)
class Context:
    """What running an item needs besides the item itself."""

    objects: Objects
    # The process has one checker, which starts no sandbox until it is used.
    checker: "Checker"
    # Once set, running checks are stopped and raise `Cancelled`.
    cancel: threading.Event = field(default_factory=threading.Event)
    # The most time that the job's token may spend on one item.
    max_seconds: float | None = None
    # Whether outcomes may name the project's files. Not every token may see a catalog's file names.
    names_files: bool = True

    def within_ceiling(self, limits: Limits) -> Limits:
        if self.max_seconds is None or limits.timeout <= self.max_seconds:
            return limits
        return limits.model_copy(update={"timeout": self.max_seconds})


R = TypeVar("R", bound=Request)


class Kind(ABC, Generic[R]):
    """One kind of job: `plan` lists a request's items, `run` does one, and `assemble` makes the result."""

    name: ClassVar[str]
    request: type[R]
    uses_lean: ClassVar[bool] = False
    # Whether its jobs are records, such as frozen runs and scores, which pruning never removes.
    keep: ClassVar[bool] = True
    # The files of its result that people fill in, which a signature therefore leaves out.
    forms: ClassVar[tuple[str, ...]] = ()
    # Whether its results are signed. Our key must not vouch for a result that was only handed in.
    is_signed: ClassVar[bool] = True

    def scope(self, request: R) -> Literal["submit", "upload", "grade"]:
        """The scope that a token needs to send this request."""
        return "submit"

    @abstractmethod
    def plan(self, request: R, objects: Objects, environments: Environments) -> Plan:
        """Validates all inputs, raising `InputError`. Runs before a job is accepted, so needs no Lean."""

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        """All that can change the item's verdict, by name; None if it is not to be cached."""
        return None

    @abstractmethod
    def run(self, item: Item, context: Context) -> Outcome: ...

    @abstractmethod
    def assemble(self, request: R, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        """The result, from one outcome for each planned item, in any order."""
