"""The API's documents, shared by the service that sends them and the client that reads them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from leanref.errors import Fault, InputError

JobState = Literal["queued", "running", "completed", "errored", "cancelled"]
LabelKey = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]{0,62}$")]
LabelValue = Annotated[str, StringConstraints(max_length=256, pattern=r"^[^\x00-\x1f\x7f]*$")]
# The fields of a job's body that name a tree of trusted Lean.
TREE_FIELDS = ("catalog", "project")
BATCH_PRIORITY = -10


class Options(BaseModel):
    """The keys that a job's body may have beside those of its kind."""

    priority: int | None = Field(
        None,
        ge=-100,
        le=100,
        description="From -100 to 100; higher runs first. The default is 0, and -10 in a batch.",
    )
    labels: dict[LabelKey, LabelValue] = Field(
        {}, max_length=32, description="Up to 32 texts by key, for finding the job again."
    )
    no_cache: bool = Field(False, description="Recompute every verdict.")


class Progress(BaseModel):
    """Counts of items. Kinds without Lean have one item and no verdicts."""

    total: int
    done: int
    cached: int
    passed: int
    failed: int
    limit: int
    error: int


class Job(BaseModel):
    id: str = Field(description="The job's id, which routes take.")
    kind: str = Field(description="The kind of the job, such as `grade-lean`.")
    state: JobState
    priority: int = Field(description="The priority that it got, which its token's ceiling may have lowered.")
    labels: dict[str, str] = Field(description="The labels that it was sent with.")
    batch_id: str | None = Field(description="The batch that it belongs to, or null.")
    progress: Progress = Field(
        description="The number of its items: `total`, `done`, `cached`, and those with each verdict."
    )
    waiting_for: str | None = Field(description="Why none of its items is running.")
    error: str | None = Field(description="Why the job is `errored`.")
    bad_input: bool = Field(description="Whether `error` is the input's fault rather than the service's.")
    result_sha256: str | None = Field(description="The hash of its result, once it is `completed`.")
    summary: dict[str, Any] | None = Field(description="The counts or the score of its result.")
    main: str | None = Field(description="The one of `files` whose hash is `result_sha256`.")
    files: dict[str, str] | None = Field(description="The hash of each file of the result.")
    created_at: datetime = Field(description="When it was accepted.")
    started_at: datetime | None = Field(description="When a worker began it, or null.")
    finished_at: datetime | None = Field(description="When it ended, or null.")

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")

    def require_completed(self) -> None:
        """Raises the reason why it has no result, if it has none."""
        if self.state == "errored" and self.bad_input:
            raise InputError(self.error or "bad input")
        if self.state != "completed":
            raise Fault(f"job {self.id} is {self.state}{f': {self.error}' if self.error else ''}")


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: str | None


class ItemPage(BaseModel):
    items: list[dict[str, Any]] = Field(description="Finished items, in the order in which they finished.")
    cursor: str = Field(description="Pass it as `cursor` for the items after these.")
    done: bool = Field(description="Whether the job has ended and no items come after these.")
    redacted: bool = Field(False, description="Whether what the token may not see was left out.")


class Counts(BaseModel):
    """Jobs by state."""

    queued: int
    running: int
    completed: int
    errored: int
    cancelled: int


class Batch(BaseModel):
    id: str
    state: JobState = Field(description="`completed` once every job has ended, however it ended.")
    total: int
    counts: Counts
    progress: Progress
    created_at: datetime

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class AcceptedBatch(Batch):
    job_ids: list[str] = Field(description="The jobs of this request, in its order.")


class BatchPage(BaseModel):
    batches: list[Batch]
    next_cursor: str | None


class Stored(BaseModel):
    sha256: str


class Hashes(BaseModel):
    hashes: list[Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]]


class Worker(BaseModel):
    id: str
    slots: int
    sandbox: str | None
    problem: str | None = Field(description="Why it has no sandbox.")
    queue_problem: str | None = Field(None, description="Why Celery's messages do not reach it.")
    environments: list[str] = Field(description="The ids of the prepared Lake dependencies that it holds.")
    names: list[str] | None = Field(None, description="The named environments that it holds.")
    toolchains: list[str] | None = Field(None, description="The versions of Lean that it takes jobs for.")
    draining: bool
    started_at: datetime
    seen_at: datetime


class Environment(BaseModel):
    name: str
    default: bool = Field(description="Whether texts with no project get it when they name none.")
    toolchain: str
    packages: dict[str, str | None] = Field(description="Each package's commit; null for a folder.")
    libraries: list[str] = Field(description="The top modules that are built, such as Mathlib.")
    workers: list[str] = Field(description="The live workers that can run its jobs.")


class EnvironmentList(BaseModel):
    environments: list[Environment]


class SigningKey(BaseModel):
    id: str = Field(description="The `keyid` of its signatures.")
    public_key: str = Field(description="Ed25519, in PEM.")
    published_at: datetime


class KeyList(BaseModel):
    keys: list[SigningKey]


class Readiness(BaseModel):
    ready: bool
    checks: dict[str, str] = Field(description="For each part, `ok` or what is wrong.")


class Pruned(BaseModel):
    dry_run: bool
    jobs: int
    catalogs: int
    objects: int
    bytes: int
    cached_verdicts: int


class InputProblem(BaseModel):
    message: str
    file: str | None = None
    line: int | None = None


class ProblemDocument(BaseModel):
    """An error, as RFC 9457 has it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    problems: list[InputProblem] = Field([], description="All that is wrong with the input.")


Action = Literal["check", "scratch", "submit"]
MAX_SOURCE_CHARACTERS = 1_000_000


class Budget(BaseModel):
    """What an agent may use in one episode before it submits."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    checks: int = Field(
        4, ge=0, le=1000, description="The number of checks, which may be 0. Scratch text counts as one."
    )
    cpu_seconds: float | None = Field(
        None, gt=0, le=1e7, description="No check starts once the earlier ones have used this much CPU time."
    )
    feedback_kb: int = Field(8, ge=1, le=256, description="The size, in KiB, to which a reply is cut.")


class StepRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    task: str = Field(description="The task's id.")
    episode: int = Field(1, ge=1, description="Which of the task's episodes, counted from 1.")
    action: Action = Field(description="`check` a proof, compile `scratch` text, or `submit` the answer.")
    source: str = Field(
        max_length=MAX_SOURCE_CHARACTERS, description="A whole file, a theorem or a proof; or scratch text."
    )


class Message(BaseModel):
    severity: Literal["error", "goal", "info", "warning"]
    line: int | None = Field(None, description="In the text that was sent, from 1; null if it is elsewhere.")
    column: int | None = Field(None, description="From 0.")
    text: str

    def __str__(self) -> str:
        return f"{f'{self.line}:{self.column}: ' if self.line else ''}{self.severity}: {self.text}"


class EpisodeState(BaseModel):
    task: str
    checks_left: int
    cpu_seconds_left: float | None
    submitted: bool


class Feedback(EpisodeState):
    """What one step came to, and what is left after it."""

    action: Action
    verdict: Literal["passed", "compiled", "failed", "limit", "error"] = Field(
        description="`compiled` is for scratch text. An `error` is not the agent's fault, and costs nothing."
    )
    reason: str | None
    messages: list[Message]
    is_cut: bool = Field(description="Whether some of Lean's output did not fit.")
    sha256: str = Field(description="The step's hash in the run's transcript.")

    @property
    def text(self) -> str:
        """The verdict and the messages, ready for a prompt."""
        verdict = f"{self.verdict} ({self.reason})" if self.reason else self.verdict
        return "\n".join([verdict, *map(str, self.messages)])


class EpisodeTask(EpisodeState):
    statement: str = Field(description="A Lean file whose proof is left open.")
    last_source: str | None = Field(description="What the latest step sent, for an agent that resumes.")
    last_feedback: Feedback | None


class EpisodeList(BaseModel):
    budget: Budget
    episodes: int = Field(description="For each task.")
    closed: bool
    tasks: list[EpisodeState]
