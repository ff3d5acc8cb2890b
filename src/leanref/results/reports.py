"""Models of the reports of the tracks that run no Lean: graph, prose and judgment.

They also accept the reports that the benchmark's own tools wrote.
"""

from typing import Any

from leanref.results.stored import Json, Number, StoredModel


class Report(StoredModel):
    schema_version: int = 1
    run_metadata: Json
    # The version of the scoring rules. It changes only when a grade could.
    scorer_rules_version: int | None = None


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
    results: list[GraphRow]
    points: int
    max_points: int
    question_count: int
    submitted: int = 0
    breakdown: Json = {}
    self_test: bool = False
    is_subset: bool = False
    catalog_version: str | None = None
    # The answers and the tasks themselves, which are all that is needed to grade the run again.
    raw_submissions: list[Json]
    frozen_graph_items: list[Json]
    question_bindings: dict[str, str]
    public_prompt_bindings: dict[str, str] = {}
    legacy_graph_binding_used: bool = False
    legacy_binding_ids: list[str] = []
    grader_sha256_lf: str = ""
    execution_policy_verified: bool = False
    selection_scope: str = ""
    scope: str = ""
    scoring_policy: str = ""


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
    results: list[JudgmentRow]
    # The scores of each family and tier, and the captures on which the two families' results differ.
    families: Json
    disagreement: Json
    raw_submissions: list[Json]
    record: Json
    export: Json
    support_labelled_by: list[Json]
    selection_scope: str
    limits: list[str]
    scorer_sha256_lf: str
    execution_policy_verified: bool
