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
    environment: Json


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
    summary: dict[str, int]
    # None if no statement compiles.
    score: Score | None
    score_with_unconfirmed: Score | None = None
    invalid_statements: list[InvalidStatement]
    results: list[ProblemScore]


class Evaluation(ScoredSamples, Conditions):
    schema_version: int = 1
    kind: Literal["evaluation"]
    score: Score
    toolchain: NamedToolchain | None = None
    driver_sha256: str = ""
    samples_sha256: str = ""
    score_of_compiling: Score | None = None
    score_with_disproofs: Score | None = None
    # Scores for groups of problems: by column, and then by the value in that column.
    breakdown: dict[str, dict[str, Group]] = {}
    # Numbers of samples: by verdict and reason, by kind of failure, and by a name that Lean did not know.
    reasons: dict[str, dict[str, int]] = {}
    failures: dict[str, int] = {}
    unknown_names: dict[str, int] = {}
    unsolved: list[str] = []
    unconfirmed_answers: list[UnconfirmedAnswer] = []
    regraded_from: RunOrigin | None = None
