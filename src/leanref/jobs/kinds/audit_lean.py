"""Says of each declaration of a Lake project whether it rests on `sorry`, or on other axioms."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from leanref.catalog.config import read_config
from leanref.catalog.schema import CONFIG
from leanref.errors import InputError, Problem
from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.findings_result import findings_result, report_of, with_report
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request, Result
from leanref.jobs.lean_items import (
    EngineField,
    EnvironmentName,
    LazyItems,
    LeanItem,
    MemoryMb,
    Timeout,
    chosen_limits,
    lean_plan,
    project_of,
    require_within_limits,
    text_sha256,
    with_pins,
)
from leanref.lean.policy import Policy
from leanref.lean.project.named import Environments
from leanref.lint.audit import Audit
from leanref.lint.findings import AuditRule, rules_sha256
from leanref.lint.waivers import WAIVERS, Waiver, WaiverFile, Waivers


class AuditLean(Request):
    kind: Literal["audit-lean"] = "audit-lean"
    project: Sha256
    paths: list[str] = Field(description="The project's .lean files.")
    is_subset: bool = Field(False, description="Whether the project has others. No waiver is then stale.")
    permitted_axioms: list[str] = Field([], description=f"Besides those of {CONFIG}, or the standard three.")
    waivers: WaiverFile | None = Field(None, description=f"By default the project's own {WAIVERS}.")
    environment: EnvironmentName = None
    engine: EngineField = None
    timeout: Timeout = None
    memory_mb: MemoryMb = None

    @field_validator("permitted_axioms")
    @classmethod
    def _can_be_permitted(cls, names: list[str]) -> list[str]:
        return list(Policy(permitted_axioms=tuple(names)).permitted_axioms)


class AuditItem(LeanItem):
    module: str

    @property
    def modules(self) -> list[str]:
        return [*super().modules, self.module]


class _Job:
    def __init__(self, request: AuditLean, objects: Objects) -> None:
        self.tree = tree = Tree.load(request.project, objects)
        self.project = project = project_of(request.project, objects)
        if missing := [path for path in request.paths if path not in tree or not path.endswith(".lean")]:
            raise InputError(Problem("is not among the project's .lean files", path) for path in missing)
        config = read_config(tree.get(CONFIG), CONFIG)[0]
        require_within_limits([(path, project.text(path)) for path in request.paths])
        self.permitted = sorted({*config.permitted_axioms, *request.permitted_axioms})
        shared = {
            "tree": request.project,
            "permitted": self.permitted,
            "limits": chosen_limits(
                config.limits, {"timeout": request.timeout, "memory_mb": request.memory_mb}
            ),
            "engine": request.engine,
        }
        entries = (
            (path, {"text": project.text(path), "path": path, "module": project.module_of(path)})
            for path in request.paths
        )
        self.items = LazyItems(AuditItem, shared, entries)
        self.waivers = Waivers(request.waivers or WaiverFile.of(tree), get_args(AuditRule))


class AuditLeanKind(Kind[AuditLean]):
    name = "audit-lean"
    request = AuditLean
    uses_lean = True
    keep = False

    def scope(self, request: AuditLean) -> Literal["upload"]:
        return "upload"

    def plan(self, request: AuditLean, objects: Objects, environments: Environments) -> Plan:
        job = _Job(request, objects)
        pins = environments.pins_for(job.project, request.environment, is_catalog=False)
        tree = with_pins(request.project, pins, objects)
        return lean_plan(job.items, tree, objects, request.project, *job.tree.hashes.values())

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        data = AuditItem.model_validate(item.data)
        limits, policy = context.checker.limits(**data.limits), [data.permitted, rules_sha256()]
        return data.fingerprint(context, limits, text=data.text, target=data.path, policy=policy)

    def run(self, item: Item, context: Context) -> Outcome:
        data = AuditItem.model_validate(item.data)
        checked = data.check(Audit(item.id, data.permitted), context, context.checker.limits(**data.limits))
        return with_report(data, item.id, checked, context.objects)

    def assemble(self, request: AuditLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _Job(request, objects)
        reports = {outcome.id: report for outcome in outcomes if (report := report_of(outcome))}
        head = {
            "kind": self.name,
            "is_subset": request.is_subset,
            "policy": {"permitted_axioms": job.permitted},
            "summary": {"declarations": sum(len(report.declarations) for report in reports.values())},
        }

        def inputs(path: str) -> dict[str, Any]:
            declared = reports[path].declarations if path in reports else []
            return {
                "input_sha256": text_sha256(job.project.text(path)),
                "axioms": sorted({axiom for one in declared for axiom in one.axioms or ()}),
                "declarations": [one.model_dump() for one in declared],
            }

        def was_tried(waiver: Waiver) -> bool:
            """A file that was left out, or did not build, may hold what it covers."""
            return not request.is_subset and len(reports) == len(outcomes)

        return findings_result(head, outcomes, reports, job.waivers, was_tried, inputs, job.tree.hashes.get)


KIND = AuditLeanKind()
