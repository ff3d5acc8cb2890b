"""Models of `result.json`, which every Lean job writes: a check, a grading, lint or an audit."""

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
    # The hashes of what was checked. A missing answer has no hash.
    input_sha256: str | None = None
    target_sha256: str | None = None
    binding_sha256: str | None = None
    # The hash of each module that came with the solution, by its name.
    solution_modules: dict[str, str] = {}
    # These four fields are set only in a run on a catalog.
    core_id: str = ""
    attempt: int = 1
    compare_with_source: bool = True
    open_problem: bool = False
    # The hash of the project files that the task imports, and of the files that pin Lean and the
    # dependencies.
    imports_sha256: str | None = None
    # The conditions under which the verdict holds.
    lean_options: dict[str, str] = {}
    modules_sha256: str | None = None
    dependencies_sha256: str | None = None
    kernels: list[str] = []
    statement_sha256: str | None = None
    # For a catalog's task, the hash of its elaborated statement and of all that the statement depends on.
    meaning_sha256: str | None = None
    answer_checked: bool = False
    answer_id: str | None = None
    # For a catalog's reference, the name of its source theorem.
    declaration: str | None = None
    # For an audited module, what it declares.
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
    # These four fields are set only for a run on a catalog.
    run_metadata: Json = {}
    submissions_sha256: str | None = None
    graded_sha256: str | None = None
    score: RunScore | None = None
    # Set only for a `grade-dataset` job.
    dataset: ScoredSamples | None = None
    # These fields are set only by lint and audit.
    is_subset: bool = False
    findings: list[Json] = []
    unchecked: list[Json] = []
    waived: list[Json] = []
    notes: list[Json] = []

    def conditions(self, execution: Mapping[str, Any]) -> Conditions:
        """The conditions under which the verdicts hold.

        The back end, the engine and the machine are left out, since they change no verdict.
        """
        limits = [sandbox["limits"] for sandbox in execution["sandboxes"]]
        granted = {name: _common_value(one[name] for one in limits) for name in ("timeout", "memory_mb")}
        dependencies = _common_value(item.dependencies_sha256 for item in self.items)
        environment = {"toolchain": self.toolchain.name, "dependencies_sha256": dependencies}
        # A catalog's tasks each have their own options. Loose texts have those of the environment.
        options = next((item.lean_options for item in self.items if item.lean_options), None)
        environment |= {"lean_options": options} if options and not self.catalog else {}
        return Conditions(policy={**self.policy, **granted}, environment=environment)


def _common_value(values: Iterable[Any]) -> Any:
    """The single value, if all the values other than None agree; otherwise a sorted list of them."""
    found = sorted(set(values) - {None})
    return found if len(found) > 1 else next(iter(found), None)


def errors_of(item: Mapping[str, Any]) -> list[Json]:
    """An item's error diagnostics. `item` must include its details, as in the output of `--json`."""
    return [found for found in item.get("diagnostics") or () if found["severity"] == "error"]


def first_error(item: Mapping[str, Any]) -> str | None:
    return next((found["message"][:_MESSAGE_CHARACTERS] for found in errors_of(item)), None)
