"""`grade-lean`: grades untrusted Lean. That is a solution to a target, a run on a catalog, or snippets."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from leanref.errors import InputError, Problem
from leanref.files.hashing import jsonl, lean_text, sha256
from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Context, Outcome, Plan, Result
from leanref.jobs.lean_items import LeanFile, LeanItem, chosen_limits, text_sha256
from leanref.jobs.lean_kind import KeepProofs, KernelsField, LeanJob, LeanKind, LeanRequest, require_short
from leanref.jobs.lean_result import lean_result, with_mark_warnings
from leanref.jobs.lean_runs import RunSolutions
from leanref.jobs.proofs import kernels_of, with_proofs
from leanref.jobs.unreadable import why_unreadable
from leanref.lean.checker import Checked, Checker
from leanref.lean.grading import TARGET_DIGITS, Grade, Unanswered, start_of_answer_ids
from leanref.lean.policy import Policy
from leanref.lean.project.named import Environments
from leanref.lean.solution_modules import SolutionModules, path_of
from leanref.lean.submissions import CheckSnippet
from leanref.lean.targets import TARGET_FILE, TargetFile
from leanref.lean.tasks import CheckReference
from leanref.lean.verdict import NO_ANSWER, UNCONFIRMED, Diagnostic, not_passed
from leanref.limits import Limits
from leanref.settings import Settings, input_limits
from leanref.syntax.header import parse_header
from leanref.syntax.responses import readings

SOLUTION_FILE = "Solution.lean"
_FORMS = ({"target", "solution"}, {"pairs"}, {"snippets"}, {"catalog", "submissions", "run_metadata"})
# Lean's errors that show that a response, which we tried as a tactic block, is not one.
_NOT_TACTICS = ("unknown tactic", "unexpected token", "unexpected identifier")


_FileName = Annotated[str, Field(min_length=1, max_length=1000)]
TrueAnswer = Annotated[
    str | None, Field(description="The target with its true answers filled in, which is never shown.")
]


StopAtFirstError = Annotated[
    bool,
    Field(description="Stop at a solution's first error, which is faster and passes the same solutions."),
]


class Pair(LeanFile):
    """A solution in `source`, with its own target."""

    target: str = Field(
        description="The Lean file that the solution is judged against, with `sorry` in its holes."
    )
    read: Literal["file", "response"] = Field(
        "file", description="Whether `source` is a whole file, or a model's response to the target."
    )
    answer: TrueAnswer = None
    solution_modules: SolutionModules = Field(default_factory=dict)
    binds_all_variables: bool = Field(
        False,
        description="Treat the target as invalid if Lean has to bind a variable that the statement does "
        "not declare, unless that is clearly meant.",
    )


class GradeLean(LeanRequest):
    """Grades untrusted Lean: whether each solution proves its target, or each snippet compiles soundly.

    Give `target` and `solution`; or many such `pairs`; or `snippets`, which have no target; or a `catalog`
    with a run's `submissions` and `run_metadata`. All but the last may also name a `project`.

    It needs the scope `upload` if it names a `project`, or if its `policy` loosens a catalog's with more
    imports or axioms, native evaluation, disproofs or unreviewed tasks.
    """

    kind: Literal["grade-lean"] = Field("grade-lean", description="Always `grade-lean`.")
    target: str | None = Field(
        None, description="The Lean file that `solution` is judged against, with `sorry` in its holes."
    )
    solution: str | None = Field(
        None, description="The Lean file that is meant to fill the holes of `target`."
    )
    answer: TrueAnswer = None
    solution_modules: SolutionModules = Field(default_factory=dict)
    target_name: _FileName = Field(TARGET_FILE, description="The file name that messages give to `target`.")
    solution_name: _FileName = Field(
        SOLUTION_FILE,
        description="The file name that messages give to `solution`, which is also the item's id.",
    )
    target_path: str | None = Field(
        None, description="The target's path in `project`, so that the Lean options of that file apply."
    )
    solution_path: str | None = Field(
        None,
        description="The solution's path in `project`; if only one of the two paths is given, both files "
        "use it.",
    )
    pairs: list[Pair] | None = Field(None, description="Many solutions to grade, each with its own target.")
    snippets: list[LeanFile] | None = Field(
        None, description="Untrusted Lean texts to check with no target, each with an `id` and a `source`."
    )
    project: Sha256 | None = Field(
        None,
        description="The hash of an uploaded Lake project whose modules and dependencies the texts import.",
    )
    catalog: Sha256 | None = Field(
        None, description="The hash of the uploaded catalog whose tasks the run answers."
    )
    submissions: Sha256 | None = Field(
        None, description="The hash of the uploaded file of the run's responses."
    )
    run_metadata: Sha256 | None = Field(
        None, description="The hash of the uploaded file that says how the run was produced."
    )
    whole_mathlib: bool = Field(
        False,
        description="In snippets, read `import Mathlib.X` as `import Mathlib`, if all of Mathlib is built.",
    )
    policy: Policy = Field(
        default_factory=Policy,
        description="What a solution may import and rest on, and what counts as an answer.",
    )
    kernels: KernelsField = ()
    keep_proofs: KeepProofs = False
    stop_at_first_error: StopAtFirstError = False

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for form in _FORMS for name in form if getattr(self, name) is not None}
        if given not in _FORMS or (self.catalog and self.project):
            raise ValueError(
                "give `target` and `solution`, or `pairs`, or `snippets`, "
                "or `catalog`, `submissions` and `run_metadata`"
            )
        if (self.answer is not None or self.solution_modules) and self.target is None:
            name = "solution_modules" if self.solution_modules else "answer"
            raise ValueError(f"`{name}` goes with `target`; each of `pairs` has its own")
        return self


class GradeItem(LeanItem):
    # The Lean files that the response can be read as, the likeliest first.
    solutions: list[str]
    solution_path: str | None = None
    solution_modules: dict[str, str] = Field(default_factory=dict)
    # Why the response could not be read at all. None if it could, or if it is simply missing.
    unreadable: str | None = None
    answer: str | None = None
    binds_all_variables: bool = False
    # The policy's rulings on answers to this item's target: whether each is right, by the answer's id.
    rulings: dict[str, bool] = Field(default_factory=dict)
    allowed: tuple[str, ...] = ()
    # The policy's flags that are on.
    flags: dict[str, bool] = Field(default_factory=dict)
    whole_mathlib: bool = False
    # Whether the job has a project or a catalog, which only a token for trusted Lean can have uploaded.
    trusted_project: bool = False
    submission_timeout: float | None = None
    # The limits that the request asked for.
    asked: dict[str, Any] = Field(default_factory=dict)

    @property
    def modules(self) -> list[str]:
        texts = (*self.solutions, *self.solution_modules.values())
        imported = (name for text in texts for name in parse_header(text).modules)
        return [*super().modules, *imported, *self.allowed]

    @property
    def trusted_modules(self) -> list[str]:
        return self.modules if self.source or self.text is None else super().modules

    def as_task(self, solution: str) -> Grade | CheckSnippet:
        lists = {"permitted_axioms": self.permitted, "allowed_imports": self.allowed}
        policy = Policy().model_copy(update={**lists, **self.flags})
        if self.text is None:
            return CheckSnippet(solution, policy, self.whole_mathlib)
        target = (
            CheckReference(self.text, self.source, self.permitted)
            if self.source
            else TargetFile(self.text, self.path, self.binds_all_variables)
        )
        return Grade(
            target, solution, policy, self.solution_path, self.answer, self.rulings, self.solution_modules
        )

    def granted(self, checker: Checker) -> Limits:
        """The catalog's limits, or the operator's. A request may lower the memory limit, and may raise the
        time limit up to a reference's."""
        usual = checker.limits(**self.limits)
        seconds = self.submission_timeout or checker.settings.submission_timeout
        timeout = min(self.asked.get("timeout") or seconds, max(usual.timeout, seconds))
        memory = min(self.asked.get("memory_mb", usual.memory_mb), usual.memory_mb)
        return usual.model_copy(update={"timeout": float(timeout), "memory_mb": memory})

    def cache_parts(self) -> dict[str, Any]:
        places = [self.source and asdict(self.source), self.path, self.solution_path]
        rules = [
            self.flags,
            self.whole_mathlib,
            self.binds_all_variables,
            self.rulings,
            self.stop_at_first_error,
        ]
        return {
            "text": [self.solutions, self.unreadable, self.solution_modules],
            "target": [self.text, self.answer, places],
            "policy": [self.permitted, self.allowed, rules],
        }

    def run(self, item_id: str, context: Context) -> Outcome:
        # Setting up a trusted project's target gets the longer time limit of a reference. A target that came
        # with the submission does not.
        setup_timeout = context.checker.limits(**self.limits).timeout if self.trusted_project else None
        reason = "unreadable" if self.unreadable else "missing-target"
        checked = Checked(not_passed("failed", reason, self.unreadable or NO_ANSWER))
        if self.source and not self.solutions:
            target = CheckReference(self.text or "", self.source, self.permitted)
            checked = self.check(Unanswered(target, checked.verdict), context, setup_timeout)
        for index, solution in enumerate(self.solutions):
            other = self.check(self.as_task(solution), context, setup_timeout)
            is_refused = other.verdict.reason == "compile-error"
            if index == 0 or not is_refused:
                checked = other
                checked.execution["reading"] = index
            messages = (found.message for found in other.verdict.diagnostics)
            if not (is_refused and any(message.startswith(_NOT_TACTICS) for message in messages)):
                break
        return self.outcome(item_id, checked, context.objects)


def _target_of(file: LeanFile, rulings: Mapping[str, dict[str, bool]]) -> dict[str, Any]:
    """The item's fields that describe a pair's target. `rulings` are grouped by the start of their ids, which
    names the target.
    """
    if not isinstance(file, Pair):
        return {}
    text = lean_text(file.target)
    fields: dict[str, Any] = {"text": text, "answer": file.answer and lean_text(file.answer)}
    if file.solution_modules:
        # The fork engine would load these untrusted modules in the parent of its forks. Only the plain engine
        # confines them.
        fields |= {"solution_modules": file.solution_modules, "engine": "plain"}
    own = rulings and rulings.get(start_of_answer_ids(text))
    return fields | {"binds_all_variables": file.binds_all_variables} | ({"rulings": own} if own else {})


def _solutions_of(file: LeanFile) -> list[str]:
    source = lean_text(file.source)
    return (
        readings(lean_text(file.target), source)
        if isinstance(file, Pair) and file.read == "response"
        else [source]
    )


class _GradeJob(LeanJob[GradeItem]):
    """A request's items. Each has the Lean files that its text can be read as, and perhaps a target."""

    item = GradeItem

    def __init__(self, request: GradeLean, objects: Objects) -> None:
        super().__init__(request, objects)
        tree = self.tree
        self.answers, self.target_path = None, request.target_path
        # For each item, its files that have a byte-order mark. None stands for the solution.
        self.marked: dict[str, list[str | None]] = {}
        limit_mb = input_limits().max_lean_file_mb

        def read(name: str, solutions: Callable[[], list[str]]) -> dict[str, Any]:
            why = why_unreadable(self.raw[name], limit_mb)
            return {"solutions": [], "unreadable": why} if why else {"solutions": solutions()}

        if request.run_metadata and request.submissions:
            self.answers = answers = RunSolutions(
                tree,
                objects.get(request.run_metadata),
                objects.get(request.submissions),
                unreviewed=request.policy.allow_unreviewed,
            )
            self.raw = {name: row["response"] or "" for name, row in answers.rows.items()}
            self.entries = [
                (name, answers.references[row["id"]] | read(name, partial(answers.solutions, name)))
                for name, row in sorted(answers.rows.items())
            ]
        else:
            files: Sequence[LeanFile] | None = request.snippets if request.pairs is None else request.pairs
            if files is None:
                source, target = request.solution or "", request.target or ""
                pair = Pair(id=request.solution_name, source=source, target=target, answer=request.answer)
                files = [pair.model_copy(update={"solution_modules": request.solution_modules})]
            self.raw = {file.id: file.source for file in files}
            rulings = defaultdict[str, dict[str, bool]](dict)
            for answer_id, is_right in request.policy.rulings.items():
                rulings[answer_id[:TARGET_DIGITS]][answer_id] = is_right
            self.entries = [
                (file.id, _target_of(file, rulings) | read(file.id, partial(_solutions_of, file)))
                for file in files
            ]
            for file in files:
                texts = {None: file.source, TARGET_FILE: file.target if isinstance(file, Pair) else ""}
                self.marked[file.id] = [name for name, text in texts.items() if text.startswith("\ufeff")]
        for path in filter(None, [request.target_path, request.solution_path]):
            if path not in tree or request.target is None:
                raise InputError(Problem("is not among the files of a `project` given with `target`", path))
        self.policy = request.policy.added_to(self.config.allowed_imports, self.config.permitted_axioms)
        self.kernels = kernels_of(request.kernels, self.config.kernels)
        self.shared |= {
            "kernels": self.kernels,
            "keep_proof": request.keep_proofs,
            "stop_at_first_error": request.stop_at_first_error,
            "path": request.target_path or request.solution_path,
            "solution_path": request.solution_path,
            "whole_mathlib": request.whole_mathlib,
            "trusted_project": bool(self.digest),
            "permitted": self.policy.permitted_axioms,
            "allowed": self.policy.allowed_imports,
            "flags": self.policy.flags,
            "limits": chosen_limits(self.config.limits),
            "submission_timeout": self.config.limits.get("submission_timeout"),
            "asked": request.limits,
        }

    def require_within_limits(self, settings: Settings) -> None:
        super().require_within_limits(settings)
        for _, own in self.entries:
            if modules := own.get("solution_modules"):
                self._check_solution_modules(modules, own["text"], settings.max_lean_file_mb)

    def _check_solution_modules(self, modules: Mapping[str, str], target: str, limit_mb: int) -> None:
        """Refuses a solution's module that is too long, or that would replace a trusted file."""
        allowed = (name for name in self.policy.allowed_imports if name not in modules)
        trusted = self.project.files_behind([*parse_header(target).modules, *allowed])
        for name, source in modules.items():
            path = path_of(name, self.project)
            if path in (*trusted, self.target_path):
                cause = "is the target, or a file that it needs or allows, so it cannot be the solution's own"
                raise InputError(Problem(cause, path))
            require_short(path, source, limit_mb)

    def hashes(self, item_id: str) -> dict[str, Any]:
        if self.answers:
            return self.answers.hashes(item_id)
        item = self[item_id]
        modules = {name: text_sha256(source) for name, source in item.solution_modules.items()}
        return {
            **({"solution_modules": modules} if modules else {}),
            "input_sha256": text_sha256(lean_text(self.raw[item_id])),
            "target_sha256": None if item.text is None else text_sha256(item.text),
        }


class GradeLeanKind(LeanKind[GradeLean]):
    name = "grade-lean"
    request = GradeLean
    job = _GradeJob

    def scope(self, request: GradeLean) -> Literal["submit", "upload"]:
        # A `project` needs `upload`, because with no task to limit its imports a text could print any
        # reference proof. Loosening a catalog's policy needs it too, because that is for the catalog's
        # maintainers to decide.
        return "upload" if request.project or (request.catalog and request.policy.loosens) else "submit"

    def plan(self, request: GradeLean, objects: Objects, environments: Environments) -> Plan:
        # A single solution that is too long is bad input. In a job of many, only its own item fails.
        require_short(request.solution_name, request.solution or "", environments.settings.max_lean_file_mb)
        plan = super().plan(request, objects, environments)
        run = filter(None, [request.submissions, request.run_metadata])
        return replace(plan, inputs=plan.inputs.union(run), keep=bool(request.catalog))

    def assemble(
        self,
        request: GradeLean,
        outcomes: Sequence[Outcome],
        objects: Objects,
        more: Mapping[str, Any] | None = None,
    ) -> Result:
        """`more` has extra fields for the result, from a kind that builds on this one."""
        job = _GradeJob(request, objects)
        policy = job.policy.recorded() | ({"whole_mathlib": True} if request.whole_mathlib else {})
        policy |= {"kernels": job.kernels} if job.kernels else {}
        head: dict[str, Any] = {
            "kind": self.name,
            "policy": policy,
            **(job.answers.head(outcomes) if job.answers else {}),
            **(more or {}),
        }
        if job.policy.allow_disproof:
            disproved = sum(outcome.reason == "disproof" for outcome in outcomes)
            head["summary"] = {**head.get("summary", {}), "disproved": disproved}
        if unconfirmed := sum(outcome.reason == UNCONFIRMED for outcome in outcomes):
            head["summary"] = {**head.get("summary", {}), "unconfirmed_answers": unconfirmed}
        texts = {}

        def name_of(item_id: str, is_target: bool = False) -> str:
            if is_target:
                has_own_name = request.target is not None and request.target_name != item_id
                return request.target_name if has_own_name else f"{item_id} (target)"
            return f"{item_id}.lean" if job.answers else item_id

        for outcome in outcomes:
            item = job[outcome.id]
            if item.solutions:
                texts[name_of(outcome.id)] = item.solutions[
                    outcome.data.get("execution", {}).get("reading", 0)
                ]
            if item.text is not None and not job.answers:
                texts[name_of(outcome.id, True)] = item.text
            if request.target is not None:
                texts |= {path_of(name, job.project): text for name, text in item.solution_modules.items()}

        def place(item_id: str, diagnostic: Diagnostic) -> Diagnostic:
            if diagnostic.file not in (None, TARGET_FILE):
                return diagnostic
            return diagnostic.model_copy(update={"file": name_of(item_id, bool(diagnostic.file))})

        def source(name: str) -> str | None:
            return objects.put(texts[name].encode()) if name in texts else None

        files = {}
        if job.answers:
            named = (name for name in sorted(job) if name_of(name) in texts)
            graded = jsonl({"id": name, "source": texts[name_of(name)]} for name in named)
            head["graded_sha256"], files = sha256(graded), {**job.answers.files(), "graded.jsonl": graded}
        warned = [with_mark_warnings(outcome, job.marked.get(outcome.id, ())) for outcome in outcomes]
        result = lean_result(head, warned, job.hashes, place, source)
        return with_proofs(replace(result, files={**result.files, **files}), outcomes, objects)


KIND = GradeLeanKind()
