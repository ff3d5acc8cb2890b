"""Models of the reports of the tracks that run no Lean: graph, prose and judgment.

They also accept the reports that the benchmark's own tools wrote.
"""

from typing import Any

from leanref.results.stored import Json, Number, StoredModel


class Report(StoredModel):
    schema_version: int = 1
    """The version of this file's format."""
    run_metadata: Json
    """The run's metadata, as it was sent."""
    scorer_rules_version: int | None = None
    """The version of the scoring rules. It changes only when a grade could."""


class GraphRow(StoredModel):
    id: str
    submitted: bool
    valid_schema: bool
    structural_exact: int
    truth_boundary: int
    points: int
    max_points: int


class GraphReport(Report):
    track: str = ""
    """The name of the graph track."""
    results: list[GraphRow]
    """For each task, its `points`, whether the nodes were right (`structural_exact`), and whether the answer
    rightly denied mathematical necessity (`truth_boundary`)."""
    points: int
    """The points that the run earned."""
    max_points: int
    """The most points that it could earn, one for each task."""
    question_count: int
    """The number of tasks that the run selected."""
    submitted: int = 0
    """The number of tasks that it answered."""
    breakdown: Json = {}
    """The points by family and by level."""
    self_test: bool = False
    """Whether this is no score of a model: `--self-test` graded the reference answers, the metadata has
    `"self_test": true`, or an answer is a copied reference row."""
    is_subset: bool = False
    """Whether the run left out some of the catalog's tasks."""
    catalog_version: str | None = None
    """The version of the catalog."""
    raw_submissions: list[Json]
    """The answers as they were sent."""
    frozen_graph_items: list[Json]
    """The tasks with their reference answers, from which the run can be graded again."""
    question_bindings: dict[str, str]
    """Each task's `binding_sha256`."""
    public_prompt_bindings: dict[str, str] = {}
    """Each task's `prompt_sha256`."""
    legacy_graph_binding_used: bool = False
    """Whether some answer quotes `binding_sha256` in place of `prompt_sha256`. A binding covers the right
    answer, so whoever saw one could find that answer by trying sets of nodes."""
    legacy_binding_ids: list[str] = []
    """The tasks whose answers quote a binding."""
    grader_sha256_lf: str = ""
    """The hash of the source of the scorer that ran."""
    execution_policy_verified: bool = False
    """Always false, since leanref cannot verify that the answers were produced as the metadata says."""
    selection_scope: str = ""
    """Whether the metadata chose its tasks with `task_ids`, in words."""
    scope: str = ""
    """What the score does and does not show, in words."""
    scoring_policy: str = ""
    """How points are given, in words."""


class ProseRow(StoredModel):
    id: str
    family: str
    level: str
    binding_sha256: str
    submitted: bool
    nonempty: bool
    # The marks, each with its criterion's text.
    criteria: list[Json]
    points: int
    max_points: int


class ProseReport(Report):
    results: list[ProseRow]
    points: int
    max_points: int
    selected_cores: int
    selected_families: int
    missing_or_empty_count: int
    breakdown: Json
    catalog_version: str
    split: str
    manifest_sha256: str
    packet_sha256: str
    attachments_sha256: str | None = None
    registered_plan_sha256: str | None = None
    scorer_sha256_lf: str = ""
    scope: str = ""
    scoring_policy: str = ""
    # What the report does not claim.
    judgments_automatically_verified: bool
    selection_timing_verified: bool = False
    execution_verified: bool = False
    grader_identity_authenticated: bool = False
    unseen_generalization_claim: bool = False
    # These fields are set when one grader marked the run.
    grader: Json | None = None
    adjudication_sha256: str | None = None
    # These fields are set when a panel marked the run.
    report_kind: str | None = None
    initial_graders: list[Json] = []
    initial_adjudication_sha256: list[str] = []
    resolver: Json | None = None
    resolution_sha256: str | None = None
    criterion_agreement: Json | None = None


class JudgmentRow(StoredModel):
    id: str
    family: str
    tier: str
    capture: str
    binding_sha256: str
    submitted: bool
    valid: bool
    answer: Any
    gold: Any
    score: Number


class JudgmentReport(Report):
    track: str
    """Always `judgment`."""
    results: list[JudgmentRow]
    """Each task's `answer`, `gold` and `score`."""
    families: Json
    """The scores of `agree` and `outcome`. Each has the tiers `t1` and `t2`, with `balanced_accuracy`,
    `accuracy`, `mean_task_score` (Harbor's mean reward), `missing`, `malformed`, and the scores of constant
    answers in `baselines` and `best_constant`. Each also has `tier_difference`, which is `t2` minus `t1` with
    a 95% bootstrap interval over captures."""
    disagreement: Json
    """For each tier, how many of the captures that are in both families were right in both, in one or in
    neither. Right in `agree` means that every ruling matched. `judge_overturned` counts the captures with a
    promoted claim that is labelled unsupported."""
    raw_submissions: list[Json]
    """The responses as they were sent."""
    record: Json
    """The record's name, version, judge and terms of use."""
    export: Json
    """The hash of the export's reference answers, with its seed and its counts."""
    support_labelled_by: list[Json]
    """Who or what gave the support labels."""
    selection_scope: str
    """`all-tasks`, or `declared-subset` if the run left some out."""
    limits: list[str]
    """What the scores do not show, in words."""
    scorer_sha256_lf: str
    """The hash of the source of the scorer that ran."""
    execution_policy_verified: bool
    """Always false, since leanref cannot verify that the answers were produced as the metadata says."""
