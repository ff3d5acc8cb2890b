"""Models of the files of a run of episodes: what was frozen before it began, its steps, and its report."""

from typing import Literal

from leanref.files.hashing import json_line, sha256
from leanref.results.evaluation import Conditions, NamedToolchain, ProblemScore, Score, UnconfirmedAnswer
from leanref.results.stored import Json, Number, StoredModel
from leanref.wire import Action, Budget, Message

REPORT, FROZEN, TASKS, STEPS = "episodes.json", "frozen.json", "tasks.jsonl", "steps.jsonl"


class FrozenTask(StoredModel):
    id: str
    # The hash of the task: a core with its imports, or a dataset's problem with its true answer.
    sha256: str
    statement_sha256: str
    # The hash of the stored object that holds all that grading needs. That object is never put in a result.
    grading_sha256: str


class Frozen(StoredModel):
    schema_version: int
    kind: Literal["frozen-episodes"]
    # Makes the hashes of two runs differ even if their tasks and budget are equal, so that a step cannot be
    # moved from one run to the other.
    nonce: str
    # The run's `dataset`, `model` and `run_id`, as far as they were given.
    names: dict[str, str]
    catalog: Json | None
    budget: Budget
    episodes: int
    tasks: list[FrozenTask]


class TaskText(StoredModel):
    id: str
    statement: str
    # The statement with its true answers. It is left out until the run is closed.
    answer: str | None = None


class CheckerVersion(Conditions):
    """The conditions and the checker under which a submission got its verdict."""

    toolchain: NamedToolchain
    driver_sha256: str


class Step(StoredModel):
    task: str
    episode: int
    # The step's position in its episode, counted from 1.
    number: int
    # The hash of the step before it, or of the frozen run for an episode's first.
    previous: str
    action: Action
    source: str
    # None until the step has run.
    verdict: Literal["passed", "compiled", "failed", "limit", "error"] | None = None
    reason: str | None = None
    # The CPU time that the step took.
    seconds: Number = 0
    # Exactly what the agent was told.
    messages: list[Message] = []
    is_cut: bool = False
    # The cause of a fault of ours, which the agent is not told.
    fault: str | None = None
    # The remaining fields are set only for a submission.
    checker: CheckerVersion | None = None
    answers: list[dict[str, str]] = []
    answer_id: str | None = None
    meaning_sha256: str | None = None

    def as_line(self) -> bytes:
        return json_line(self.as_json())

    @property
    def sha256(self) -> str:
        return sha256(self.as_line())


class EpisodeScore(StoredModel):
    # The verdict of the episode's submission, or None if nothing was submitted.
    verdict: str | None
    reason: str | None
    # The number of checks used, including those of scratch text.
    checks: int
    scratch: int
    cpu_seconds: Number
    # The hash of its last step, which covers all the steps before.
    last_step: str | None


class TaskEpisodes(ProblemScore):
    episodes: list[EpisodeScore]
    # Set only for a catalog's task that has had a submission.
    meaning_sha256: str | None = None


class EpisodeReport(Conditions):
    schema_version: int
    kind: Literal["episodes"]
    frozen_sha256: str
    names: dict[str, str]
    catalog: Json | None
    budget: Budget
    closed: bool
    """An open run can still take steps, so its score is what it has earned so far."""
    toolchain: NamedToolchain | None
    driver_sha256: list[str]
    summary: dict[str, int]
    score: Score
    """pass@k with its interval."""
    score_with_unconfirmed: Score | None = None
    solved_by_checks: list[Number]
    """The share of episodes that passed after at most 0, 1, 2… checks."""
    unconfirmed_answers: list[UnconfirmedAnswer]
    results: list[TaskEpisodes]
    """For each task, each episode's verdict, checks and CPU time, and the hash of its last step."""
