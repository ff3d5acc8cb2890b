"""`result.json`, which every Lean job writes: a check, a grading, lint or an audit."""

from collections.abc import Iterable, Mapping
from typing import Any

from leanref.lean.verdict import VerdictName
from leanref.results.evaluation import Conditions, NamedToolchain, ScoredSamples
from leanref.results.stored import Json, StoredModel

_MESSAGE_CHARACTERS = 2000


class ResultItem(StoredModel):
    id: str
    verdict: VerdictName
    reason: str | None
    axioms: list[str]
    # What was checked. An answer that is missing has no hash.
    input_sha256: str | None = None
    target_sha256: str | None = None
    binding_sha256: str | None = None
    # The hash of each module that came with the solution, by its name.
    solution_modules: dict[str, str] = {}
    # In a run on a catalog.
    core_id: str = ""
    attempt: int = 1
    compare_with_source: bool = True
    open_problem: bool = False
    # Of the project's files that the task imports, and of what pins its Lean and its dependencies.
    imports_sha256: str | None = None
    # What the verdict holds under.
    lean_options: dict[str, str] = {}
    modules_sha256: str | None = None
    dependencies_sha256: str | None = None
    kernels: list[str] = []
    statement_sha256: str | None = None
    # Of a catalog's task: its elaborated statement and all that this rests on.
    meaning_sha256: str | None = None
    answer_checked: bool = False
    answer_id: str | None = None
    # Of a catalog's reference.
    declaration: str | None = None
    # Of an audited module.
    declarations: list[Json] = []


class TaskScore(StoredModel):
    id: str
    family: str
    level: str
    attempts: int
    nonempty: bool
    passed_attempts: int
    points: int
    max_points: int


class RunScore(StoredModel):
    metric: str
    is_subset: bool
    points: int
    max_points: int
    selected_cores: int
    selected_families: int
    missing_or_empty_count: int
    breakdown: Json
    results: list[TaskScore]
    limits: list[str]


class LeanResult(StoredModel):
    schema_version: int
    kind: str
    toolchain: NamedToolchain
    driver_sha256: str
    summary: Json
    items: list[ResultItem]
    policy: Json = {}
    catalog: Json | None = None
    # Of a run on a catalog.
    run_metadata: Json = {}
    submissions_sha256: str | None = None
    graded_sha256: str | None = None
    score: RunScore | None = None
    # Of a `grade-dataset` job.
    dataset: ScoredSamples | None = None
    # Of lint and audit.
    is_subset: bool = False
    findings: list[Json] = []
    unchecked: list[Json] = []
    waived: list[Json] = []
    notes: list[Json] = []

    def conditions(self, execution: Mapping[str, Any]) -> Conditions:
        """What its verdicts hold under. The back end, the engine and the machine change none of them."""
        limits = [sandbox["limits"] for sandbox in execution["sandboxes"]]
        granted = {name: _shared(one[name] for one in limits) for name in ("timeout", "memory_mb")}
        dependencies = _shared(item.dependencies_sha256 for item in self.items)
        environment = {"toolchain": self.toolchain.name, "dependencies_sha256": dependencies}
        # A catalog's tasks each have their own options. Loose texts have those of the environment.
        options = next((item.lean_options for item in self.items if item.lean_options), None)
        environment |= {"lean_options": options} if options and not self.catalog else {}
        return Conditions(policy={**self.policy, **granted}, environment=environment)


def _shared(values: Iterable[Any]) -> Any:
    """The one value that they have, or all of them if there are several."""
    found = sorted(set(values) - {None})
    return found if len(found) > 1 else next(iter(found), None)


def errors_of(item: Mapping[str, Any]) -> list[Json]:
    """`item` has its details, as `--json` shows it."""
    return [found for found in item.get("diagnostics") or () if found["severity"] == "error"]


def first_error(item: Mapping[str, Any]) -> str | None:
    return next((found["message"][:_MESSAGE_CHARACTERS] for found in errors_of(item)), None)
