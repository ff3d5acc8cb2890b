"""The records of jobs and results that go into the store and come out of it."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class State(StrEnum):
    QUEUED = "queued"  # Recorded, and no worker has begun it.
    RUNNING = "running"  # Begun. It stays so while lost work is tried again.
    COMPLETED = "completed"  # It has a result, whatever the verdicts in it.
    ERRORED = "errored"  # It has no result, and `error` says why.
    CANCELLED = "cancelled"  # Stopped on request.

    @property
    def finished(self) -> bool:
        return self not in (State.QUEUED, State.RUNNING)


class Lane(StrEnum):
    """A worker's two queues. Each has its own threads, so that quick jobs never wait behind Lean."""

    LEAN = "lean"
    PLAIN = "plain"


# For each verdict, the column of `jobs` that counts the items with that verdict.
VERDICT_COLUMNS = {"passed": "passed", "failed": "failed", "limit": "limited", "error": "errors"}


# Lists show this much of an id, and it serves in place of the whole.
SHORT_ID = 8


def new_id() -> str:
    return secrets.token_hex(12)


@dataclass(frozen=True)
class NewJob:
    """A job that has been validated and planned."""

    kind: str
    lane: Lane
    request: bytes
    # Each item's id and data, in the order in which they are best run.
    items: Sequence[tuple[str, Mapping[str, Any]]]
    owner: str
    scope: str = "submit"
    inputs: frozenset[str] = frozenset()
    # Inputs that are not stored yet.
    objects: Mapping[str, bytes] = field(default_factory=dict)
    environment: str | None = None
    toolchain: str | None = None
    claim: tuple[str, str] | None = None
    keep: bool = False
    priority: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)
    no_cache: bool = False
    max_seconds: float | None = None
    input_bytes: int = 0


@dataclass(frozen=True)
class NewResult:
    files: Mapping[str, bytes]
    main: str
    summary: Mapping[str, Any]
    outcomes: Sequence[Mapping[str, Any]]
    # The other objects that the files name, and the bytes of those that are not stored yet.
    needs: frozenset[str] = frozenset()
    objects: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class JobRecord:
    """A row of `jobs`."""

    seq: int
    id: str
    kind: str
    state: str
    owner: str
    scope: str
    priority: int
    labels: dict[str, str]
    batch_id: str | None
    idempotency_key: str | None
    body_sha256: str | None
    request_sha256: str
    inputs_sha256: str
    outputs_sha256: str | None
    lane: str
    environment: str | None
    no_cache: bool
    keep: bool
    total: int
    done: int
    passed: int
    failed: int
    limited: int
    errors: int
    cached: int
    created_at: float
    started_at: float | None
    finished_at: float | None
    error: str | None
    bad_input: bool | None
    result_sha256: str | None
    main: str | None
    files: dict[str, str] | None
    summary: dict[str, Any] | None
    toolchain: str | None
    max_seconds: float | None
    input_bytes: int
    stored_bytes: int

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def verdicts(self) -> dict[str, int]:
        return {verdict: getattr(self, column) for verdict, column in VERDICT_COLUMNS.items()}
