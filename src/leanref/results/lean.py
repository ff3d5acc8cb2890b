"""Models of `result.json`, which every Lean job writes: a check, a grading, lint or an audit."""

from collections.abc import Iterable, Mapping
from typing import Any

from leanref.lean.verdict import VerdictName
from leanref.results.evaluation import Conditions, NamedToolchain, ScoredSamples
from leanref.results.stored import Json, StoredModel

_MESSAGE_CHARACTERS = 2000


class ResultItem(StoredModel):
    id: str
    """The name of the file, core or answer."""
    verdict: VerdictName
    """The verdict is `passed`, `failed`, `limit` or `error`."""
    reason: str | None
    """Why the item has that verdict, such as `compile-error`. It is null for an ordinary pass."""
    axioms: list[str]
    """The axioms that it rests on, sorted."""
    input_sha256: str | None = None
    """The hash of what was checked, whatever its encoding, its line ends and the blank space at its end. A
    missing answer has none."""
    target_sha256: str | None = None
    """The hash of the target."""
    binding_sha256: str | None = None
    """The binding of the catalog's core."""
    solution_modules: dict[str, str] = {}
    """The hash of each module that came with the solution, by its name."""
    core_id: str = ""
    """In a run on a catalog, the core that was answered."""
    attempt: int = 1
    """In a run on a catalog, which attempt this is."""
    compare_with_source: bool = True
    """Whether the statement was compared with its source theorem's."""
    open_problem: bool = False
    """Whether the core has no reference proof yet."""
    imports_sha256: str | None = None
    """The hash of the project's files that the task imports, and of what pins its Lean and its
    dependencies."""
    lean_options: dict[str, str] = {}
    """The options under which it was compiled."""
    modules_sha256: str | None = None
    """The hash of the project's own modules and data files that it reaches."""
    dependencies_sha256: str | None = None
    """The hash of the Lake dependencies."""
    kernels: list[str] = []
    """The outside kernels that accepted it."""
    statement_sha256: str | None = None
    """The hash of the elaborated statement."""
    meaning_sha256: str | None = None
    """The hash of a catalog task's elaborated statement, and of all that this rests on."""
    answer_checked: bool = False
    """Whether there was a true answer to compare with."""
    answer_id: str | None = None
    """The id by which a person can rule on an unconfirmed answer."""
    declaration: str | None = None
    """The theorem that a catalog's reference comes from."""
    declarations: list[Json] = []
    """In an audit, the `name`, `kind`, `line` and `axioms` of each declaration of the module."""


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
    """The version of this file's format."""
    kind: str
    """The kind of the job, such as `grade-lean`."""
    toolchain: NamedToolchain
    """The `name` of the Lean toolchain, and the `advisories` that are known for its kernel."""
    driver_sha256: str
    """The hash of the source of leanref's driver."""
    summary: Json
    """The number of items with each verdict. `disproved` counts the disproofs among those that passed."""
    items: list[ResultItem]
    """One entry for each file, core or answer, sorted by id."""
    policy: Json = {}
    """What proofs were allowed to import and rest on."""
    catalog: Json | None = None
    """For a job on a catalog, the catalog's `name` and `version`."""
    run_metadata: Json = {}
    """For a run on a catalog, its metadata."""
    submissions_sha256: str | None = None
    """For a run on a catalog, the hash of its responses."""
    graded_sha256: str | None = None
    """For a run on a catalog, the hash of graded.jsonl."""
    score: RunScore | None = None
    """For a run on a catalog: `metric`, `points`, `max_points`, `is_subset`, a `breakdown` by family and
    level, and a row for each task."""
    dataset: ScoredSamples | None = None
    """For a `grade-dataset` job, the scores as evaluation.json has them."""
    is_subset: bool = False
    """For lint and audit, whether only some items were chosen."""
    findings: list[Json] = []
    """For lint and audit, what was found. An item with a finding is `failed (findings)`."""
    unchecked: list[Json] = []
    """For lint and audit, the rules that met a limit."""
    waived: list[Json] = []
    """For lint and audit, the findings that a waiver covers."""
    notes: list[Json] = []
    """For lint and audit, remarks that fail nothing."""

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
