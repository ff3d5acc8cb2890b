"""Grades untrusted Lean: a solution to a target file, a run on a catalog, or snippets with no target."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from leanref.catalog.config import read_config
from leanref.catalog.model import Config
from leanref.catalog.schema import CONFIG
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request, Result
from leanref.jobs.lean_items import (
    LOOSE_MODULE,
    EnvironmentName,
    LeanFile,
    MemoryMb,
    Timeout,
    chosen_limits,
    fingerprint_of,
    lean_plan,
    lean_result,
    lean_text,
    outcome_of,
    project_of,
    require_within_limits,
    text_sha256,
    with_mark_warnings,
    with_pins,
)
from leanref.jobs.lean_runs import Answers
from leanref.lean.checks import Source
from leanref.lean.grading import TARGET_FILE, Target, check_snippet, grade
from leanref.lean.header import MATHLIB, parse_header, with_whole_mathlib
from leanref.lean.named import Environments
from leanref.lean.session import Session
from leanref.lean.verdict import Checked, Diagnostic
from leanref.limits import Limits
from leanref.tree import Objects, Sha256, Tree

SOLUTION_FILE = "Solution.lean"
_FORMS = ({"target", "solution"}, {"pairs"}, {"snippets"}, {"catalog", "submissions", "run_metadata"})
# How Lean says that what was read as tactics was none.
_NOT_TACTICS = ("unknown tactic", "unexpected token", "unexpected identifier")


class Pair(LeanFile):
    """A solution in `source`, with its own target."""

    target: str


class GradeLean(Request):
    """One of: `target` and `solution` as texts; many such `pairs`; `snippets`; a `catalog` with a run.

    All but the last may name the `project` whose modules and dependencies the texts import.
    """

    kind: Literal["grade-lean"] = "grade-lean"
    target: str | None = None
    solution: str | None = None
    pairs: list[Pair] | None = None
    snippets: list[LeanFile] | None = None
    project: Sha256 | None = None
    catalog: Sha256 | None = None
    submissions: Sha256 | None = None
    run_metadata: Sha256 | None = None
    whole_mathlib: bool = Field(
        False, description="In snippets, read `import Mathlib.X` as `import Mathlib` where that is built."
    )
    environment: EnvironmentName = None
    timeout: Timeout = None
    memory_mb: MemoryMb = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        given = {name for form in _FORMS for name in form if getattr(self, name) is not None}
        if given not in _FORMS or (self.catalog and self.project):
            raise ValueError(
                "give `target` and `solution`, or `pairs`, or `snippets`, "
                "or `catalog`, `submissions` and `run_metadata`"
            )
        return self


class _Job:
    """A request's items. Each has the `solutions` that its text can mean, and perhaps a target."""

    def __init__(self, request: GradeLean, objects: Objects) -> None:
        digest = request.catalog or request.project
        self.tree = tree = Tree.load(digest, objects) if digest else Tree({}, objects)
        self.answers = None
        # By item, its files with a byte-order mark: None for the solution, or the target's name.
        self.marked: dict[str, list[str | None]] = {}
        entries: list[tuple[str, dict[str, Any]]]
        if request.run_metadata and request.submissions:
            self.answers = answers = Answers(
                tree, objects.get(request.run_metadata), objects.get(request.submissions)
            )
            self.config = answers.catalog.config
            entries = [
                (name, {**answers.references[row["id"]], "solutions": answers.solutions(name)})
                for name, row in sorted(answers.rows.items())
            ]
            self.raw = {name: row["response"] or "" for name, row in answers.rows.items()}
        else:
            self.config = read_config(tree[CONFIG], CONFIG)[0] if CONFIG in tree else Config()
            files: Sequence[LeanFile] | None = request.snippets if request.pairs is None else request.pairs
            if files is None:
                files = [Pair(id=SOLUTION_FILE, source=request.solution or "", target=request.target or "")]
            entries = [(file.id, self._entry(file)) for file in files]
            self.raw = {file.id: file.source for file in files}
            for file in files:
                texts = {None: file.source, TARGET_FILE: file.target if isinstance(file, Pair) else ""}
                self.marked[file.id] = [name for name, text in texts.items() if text.startswith("\ufeff")]
        require_within_limits(
            [(name, max(self.raw[name], data.get("text", ""), key=len)) for name, data in entries]
        )
        self.entries = dict(entries)

    @staticmethod
    def _entry(file: LeanFile) -> dict[str, Any]:
        return {"solutions": [lean_text(file.source)]} | (
            {"text": lean_text(file.target)} if isinstance(file, Pair) else {}
        )

    def hashes(self, item_id: str) -> dict[str, Any]:
        if self.answers:
            return self.answers.hashes(item_id)
        data = self.entries[item_id]
        return {
            "input_sha256": text_sha256(data["solutions"][0]),
            "target_sha256": text_sha256(data["text"]) if "text" in data else None,
        }


def _limits(data: Mapping[str, Any], context: Context) -> Limits:
    """The catalog's limits, or the operator's. Whoever submits can raise neither memory nor, far, time."""
    checker = context.checker
    granted = checker.limits(**data["limits"])
    asked = data["asked"]
    timeout = asked.get("timeout") or data["submission_timeout"] or checker.settings.submission_timeout
    longest = max(granted.timeout, data["submission_timeout"] or checker.settings.submission_timeout)
    memory = min(asked.get("memory_mb", granted.memory_mb), granted.memory_mb)
    return granted.model_copy(update={"timeout": float(min(timeout, longest)), "memory_mb": memory})


def _run_one(data: Mapping[str, Any], solution: str, context: Context) -> Checked:
    def steps(session: Session) -> None:
        source = Source(**data["source"]) if "source" in data else None
        module = source.module if source else LOOSE_MODULE
        session.checked.conditions["lean_options"] = session.workspace.options_of(module)
        if "text" in data:
            target = Target(data["text"], module, tuple(data["permitted"]), tuple(data["allowed"]), source)
            grade(session, target, solution)
        else:
            environment = session.workspace.environment
            widen = data.get("whole_mathlib") and environment and environment.has_build_of(MATHLIB)
            check_snippet(
                session, with_whole_mathlib(solution) if widen else solution, module, data["permitted"]
            )

    checker, project = context.checker, project_of(data["tree"], context.objects)
    limits = _limits(data, context)
    # A catalog's own work gets a reference's time. A target that came with the submission does not.
    setup_timeout = (
        checker.limits(**data["limits"]).timeout if data["tree"] and data["trusted_project"] else None
    )
    return checker.check(project, limits, context.cancel, steps, setup_timeout)


class GradeLeanKind(Kind[GradeLean]):
    name = "grade-lean"
    request = GradeLean
    uses_lean = True
    keep = False

    def scope(self, request: GradeLean) -> Literal["submit", "upload"]:
        # With a project and no task to limit its imports, a text could print any reference proof.
        return "upload" if request.project else "submit"

    def plan(self, request: GradeLean, objects: Objects, environments: Environments) -> Plan:
        job = _Job(request, objects)
        named = request.catalog or request.project
        pins = environments.pins_for(
            project_of(named, objects), request.environment, is_catalog=bool(request.catalog)
        )
        digest = with_pins(named, pins, objects)
        shared = {
            "tree": digest,
            "whole_mathlib": request.whole_mathlib,
            "trusted_project": bool(named),
            "permitted": sorted(job.config.permitted_axioms),
            "allowed": sorted(job.config.allowed_imports),
            "limits": chosen_limits(job.config.limits),
            "submission_timeout": job.config.limits.get("submission_timeout"),
            "asked": chosen_limits({"timeout": request.timeout, "memory_mb": request.memory_mb}),
        }
        items = [Item(name, {**shared, **data}) for name, data in job.entries.items()]
        items.sort(
            key=lambda item: str(parse_header(item.data.get("text") or "".join(item.data["solutions"])))
        )
        inputs = [named, *job.tree.hashes.values(), request.submissions, request.run_metadata]
        return replace(lean_plan(items, digest, objects, *inputs), keep=bool(request.catalog))

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        data = item.data
        texts = [data.get("text", ""), *data["solutions"]]
        modules = [module for text in texts for module in parse_header(text).modules]
        return fingerprint_of(
            context,
            project_of(data["tree"], context.objects),
            modules + ([data["source"]["module"]] if "source" in data else []),
            _limits(data, context),
            text=data["solutions"],
            target=[data.get("text"), data.get("source")],
            policy=[data["permitted"], data["allowed"], data.get("whole_mathlib")],
        )

    def run(self, item: Item, context: Context) -> Outcome:
        checked = Checked("failed", "missing-target", diagnostics=[Diagnostic(message="there is no answer")])
        for index, solution in enumerate(item.data["solutions"]):
            other = _run_one(item.data, solution, context)
            if index == 0 or other.reason != "compile-error":
                checked = other
                checked.execution["reading"] = index
            if other.reason != "compile-error" or not any(
                found.message.startswith(_NOT_TACTICS) for found in other.diagnostics
            ):
                break
        return outcome_of(item.id, checked, project_of(item.data["tree"], context.objects))

    def assemble(self, request: GradeLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _Job(request, objects)
        policy = {
            "permitted_axioms": sorted(job.config.permitted_axioms),
            "allowed_imports": sorted(job.config.allowed_imports),
            **({"whole_mathlib": True} if request.whole_mathlib else {}),
        }
        head = {"kind": self.name, "policy": policy, **(job.answers.head(outcomes) if job.answers else {})}
        texts = {}

        def name_of(item_id: str, is_target: bool = False) -> str:
            if is_target:
                return TARGET_FILE if request.target is not None else f"{item_id} (target)"
            return f"{item_id}.lean" if job.answers else item_id

        for outcome in outcomes:
            data = job.entries[outcome.id]
            if data["solutions"]:
                texts[name_of(outcome.id)] = data["solutions"][
                    outcome.data.get("execution", {}).get("reading", 0)
                ]
            if "text" in data and not job.answers:
                texts[name_of(outcome.id, True)] = data["text"]

        def place(item_id: str, diagnostic: Diagnostic) -> Diagnostic:
            if diagnostic.file not in (None, TARGET_FILE):
                return diagnostic
            return diagnostic.model_copy(update={"file": name_of(item_id, bool(diagnostic.file))})

        def source(name: str) -> str | None:
            return objects.put(texts[name].encode()) if name in texts else None

        warned = [with_mark_warnings(outcome, job.marked.get(outcome.id, ())) for outcome in outcomes]
        result = lean_result(head, warned, job.hashes, place, source)
        return replace(result, files={**result.files, **(job.answers.files() if job.answers else {})})


KIND = GradeLeanKind()
