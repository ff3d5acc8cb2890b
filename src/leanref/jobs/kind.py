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
    # In the order in which they are best run: neighbours share a header.
    items: Sequence[Item]
    # Every object that the job reads, trees' files included, so that pruning spares them.
    inputs: frozenset[str] = frozenset()
    # The prepared Lake dependencies that a worker must hold.
    environment: str | None = None
    # The tag of the Lean that a worker must have.
    toolchain: str | None = None
    # A name that only one content may ever take, and that content's hash.
    claim: tuple[str, str] | None = None
    # This job is a record, which pruning spares, even if its kind's others are not.
    keep: bool = False


@dataclass(frozen=True)
class Outcome:
    """What running one item gave. `dataclasses.asdict` makes it JSON."""

    id: str
    # None for kinds without Lean.
    verdict: VerdictName | None = None
    reason: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    # Our own fault, which another try might not meet.
    retry: bool = False
    cached: bool = False
    # Why the cache did not answer.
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
    objects: Objects
    # One for the process. It starts nothing until it is used.
    checker: "Checker"
    # Once set, running checks are stopped and raise `Cancelled`.
    cancel: threading.Event = field(default_factory=threading.Event)
    # The ceiling of the job's token on the time for one item.
    max_seconds: float | None = None
    # Whether outcomes may name the project's files. Those of a catalog are not for every token.
    names_files: bool = True

    def within_ceiling(self, limits: Limits) -> Limits:
        if self.max_seconds is None or limits.timeout <= self.max_seconds:
            return limits
        return limits.model_copy(update={"timeout": self.max_seconds})


R = TypeVar("R", bound=Request)


class Kind(ABC, Generic[R]):
    name: ClassVar[str]
    request: type[R]
    uses_lean: ClassVar[bool] = False
    # Frozen runs and scores are records, which pruning never removes.
    keep: ClassVar[bool] = True
    # The files of its result that people fill in, which a signature therefore leaves out.
    forms: ClassVar[tuple[str, ...]] = ()
    # Whether its result is made here. Our key must not vouch for one that was only handed in.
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
