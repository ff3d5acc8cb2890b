"""Models of `evaluation.json`, which `leanref eval` writes. A `grade-dataset` job shares part of them."""

from typing import Literal

from leanref.results.regrading import RunOrigin
from leanref.results.stored import Json, Number, StoredModel

PROBLEMS = "problems.jsonl"
TABLES = ("samples.jsonl", "samples.csv", "samples.parquet")


class NamedToolchain(StoredModel):
    name: str
    advisories: list[dict[str, str]]


class Conditions(StoredModel):
    """The conditions under which a run was graded. Runs that differ in them are not compared."""

    policy: Json
    """What proofs were allowed to import and rest on, with the limits on time and memory."""
    environment: Json
    """The toolchain, the hash of the Lake dependencies, and the Lean options."""


class Score(StoredModel):
    """pass@k with its intervals.

    Each dictionary is keyed by k, and has None where the samples are too few.
    """

    problems: int = 0
    solved: int = 0
    pass_at_k: dict[str, Number | None]
    intervals: dict[str, list[Number] | None] = {}
    # The score if all samples with no verdict were wrong, and if all were right.
    bounds: dict[str, list[Number] | None] = {}


class ProblemScore(StoredModel):
    name: str
    sha256: str
    samples: int
    passed: int
    disproved: int = 0
    no_verdict: int = 0
    unconfirmed: int = 0
    # For each of the dataset's columns that the report is broken down by, the groups that the problem is in.
    groups: dict[str, list[str]] = {}


class InvalidStatement(StoredModel):
    name: str
    message: str = ""


class UnconfirmedAnswer(StoredModel):
    name: str
    answer_id: str
    samples: int
    answers: list[dict[str, str]] = []
    message: str | None = None


class Group(StoredModel):
    score: Score
    score_of_compiling: Score | None


class ScoredSamples(StoredModel):
    """A prover's samples on a dataset, counted and scored."""

    first_success: bool
    """Whether grading stopped at each problem's first passing sample, under `--first-success`."""
    summary: dict[str, int]
    """The number of problems, of samples, and of samples with each verdict."""
    score: Score | None
    """`pass_at_k`, `intervals` and `bounds`, each keyed by k, and the number `solved`. It is null if no
    statement compiles."""
    score_with_unconfirmed: Score | None = None
    """The score if unconfirmed answers count as right."""
    invalid_statements: list[InvalidStatement]
    """The problems whose statements do not compile, each with Lean's message."""
    results: list[ProblemScore]
    """For each problem, its `name` and `sha256`, and the number of its `samples` and of those that
    `passed`."""


class Evaluation(ScoredSamples, Conditions):
    schema_version: int = 1
    """The version of this file's format."""
    kind: Literal["evaluation"]
    """Always `evaluation`."""
    score: Score
    """`pass_at_k`, `intervals` and `bounds`, each keyed by k, and the number `solved`."""
    toolchain: NamedToolchain | None = None
    """The `name` of the Lean toolchain, and the `advisories` that are known for its kernel."""
    driver_sha256: str = ""
    """The hash of the source of leanref's driver."""
    samples_sha256: str = ""
    """The hash of the samples that were graded."""
    score_of_compiling: Score | None = None
    """The score without the statements that do not compile."""
    score_with_disproofs: Score | None = None
    """The score if disproofs count as right."""
    breakdown: dict[str, dict[str, Group]] = {}
    """The scores of `--by`, by column and then by value. A group's pass@k is null if its samples are too
    few."""
    reasons: dict[str, dict[str, int]] = {}
    """The number of samples by verdict and reason."""
    failures: dict[str, int] = {}
    """The number of samples by kind of failure."""
    unknown_names: dict[str, int] = {}
    """The commonest names that Lean did not know, with the number of samples that use each."""
    unsolved: list[str] = []
    """The problems with no passing sample."""
    unconfirmed_answers: list[UnconfirmedAnswer] = []
    """The answers that could be neither confirmed nor refuted, each with its problem's `name` and its
    `answer_id`."""
    regraded_from: RunOrigin | None = None
    """The run that `leanref regrade` made this one from."""
