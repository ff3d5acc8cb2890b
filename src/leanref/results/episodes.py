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
    """The task's id."""
    episode: int
    """Which of the task's episodes, counted from 1."""
    number: int
    """The step's position in its episode, counted from 1."""
    previous: str
    """The SHA-256 of the line of the episode's previous step, or of frozen.json for its first step."""
    action: Action
    """What the agent asked for: `check`, `scratch` or `submit`."""
    source: str
    """The text that the agent sent."""
    verdict: Literal["passed", "compiled", "failed", "limit", "error"] | None = None
    """The verdict, or `compiled` for scratch text with no error. It is null until the step has run."""
    reason: str | None = None
    """Why the step has that verdict."""
    seconds: Number = 0
    """The CPU time that the step took."""
    messages: list[Message] = []
    """Exactly what the agent was told."""
    is_cut: bool = False
    """Whether some of Lean's output did not fit into the feedback."""
    fault: str | None = None
    """The cause of a fault of leanref's, which the agent is not told."""
    checker: CheckerVersion | None = None
    """For a submission, the policy, environment, toolchain and driver under which it was graded."""
    answers: list[dict[str, str]] = []
    """For a submission, the answers and code with which it filled the holes."""
    answer_id: str | None = None
    """For a submission, the id by which a person can rule on an unconfirmed answer."""
    meaning_sha256: str | None = None
    """For a submission to a catalog's task, the hash of what the task means."""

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
    """The version of this file's format."""
    kind: Literal["episodes"]
    """Always `episodes`."""
    frozen_sha256: str
    """The hash of frozen.json, which has the budget and the hash of each task."""
    names: dict[str, str]
    """The run's `dataset`, `model` and `run_id`, as far as they were given."""
    catalog: Json | None
    """The catalog that the tasks come from, or null."""
    budget: Budget
    """What the agent could use in each episode."""
    closed: bool
    """Whether the run has ended. An open run can still take steps, so its score is what it has earned so
    far."""
    toolchain: NamedToolchain | None
    """The `name` of the Lean toolchain, and the `advisories` that are known for its kernel."""
    driver_sha256: list[str]
    """The hash of each version of leanref's driver that graded a submission."""
    summary: dict[str, int]
    """The number of `tasks`, `episodes` and `checks`, and of episodes that `submitted` and that `passed`."""
    score: Score
    """pass@k with its interval."""
    score_with_unconfirmed: Score | None = None
    """The score if unconfirmed answers count as right."""
    solved_by_checks: list[Number]
    """The share of episodes that passed after at most 0, 1, 2… checks."""
    unconfirmed_answers: list[UnconfirmedAnswer]
    """The answers that could be neither confirmed nor refuted, each with its problem's `name` and its
    `answer_id`."""
    results: list[TaskEpisodes]
    """For each task, each episode's verdict, checks and CPU time, and the hash of its last step."""
