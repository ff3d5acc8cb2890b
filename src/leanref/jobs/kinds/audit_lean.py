"""`audit-lean`: says whether each declaration of a Lake project rests on `sorry`, or on other axioms."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import Field, field_validator

from leanref.catalog.schema import CONFIG
from leanref.errors import InputError, Problem
from leanref.files.tree import Objects, Sha256
from leanref.jobs.findings_result import findings_result, report_of, with_report
from leanref.jobs.kind import Context, Outcome, Result
from leanref.jobs.lean_items import LeanItem, text_sha256
from leanref.jobs.lean_kind import LeanJob, LeanKind, LeanRequest
from leanref.lean.policy import Policy
from leanref.lint.audit import Audit
from leanref.lint.findings import AuditRule, rules_sha256
from leanref.lint.waivers import WAIVERS, Waiver, WaiverFile, Waivers


class AuditLean(LeanRequest):
    """Reports the declarations of a Lake project that rest on `sorry` or on a forbidden axiom.

    It needs the scope `upload`.
    """

    kind: Literal["audit-lean"] = Field("audit-lean", description="Always `audit-lean`.")
    project: Sha256 = Field(description="The hash of the uploaded Lake project.")
    paths: list[str] = Field(description="The paths, within the project, of the .lean files to audit.")
    is_subset: bool = Field(
        False,
        description="Whether `paths` leaves out some of the project's files, in which case no waiver is "
        "reported as stale.",
    )
    permitted_axioms: list[str] = Field(
        [],
        description=f"Axioms to permit besides those in the project's {CONFIG}, or else the standard three.",
    )
    waivers: WaiverFile | None = Field(
        None,
        description=f"An object whose `text` is a file of waivers; by default the project's own {WAIVERS}.",
    )

    @field_validator("permitted_axioms")
    @classmethod
    def _can_be_permitted(cls, names: list[str]) -> list[str]:
        return list(Policy(permitted_axioms=tuple(names)).permitted_axioms)


class AuditItem(LeanItem):
    module: str

    @property
    def modules(self) -> list[str]:
        return [*super().modules, self.module]

    def cache_parts(self) -> dict[str, Any]:
        return {"text": self.text, "target": self.path, "policy": [self.permitted, rules_sha256()]}

    def run(self, item_id: str, context: Context) -> Outcome:
        return with_report(
            self, item_id, self.check(Audit(item_id, self.permitted), context), context.objects
        )


class _AuditJob(LeanJob[AuditItem]):
    item = AuditItem

    def __init__(self, request: AuditLean, objects: Objects) -> None:
        super().__init__(request, objects)
        tree, project = self.tree, self.project
        if missing := [path for path in request.paths if path not in tree or not path.endswith(".lean")]:
            raise InputError(Problem("is not among the project's .lean files", path) for path in missing)
        self.permitted = sorted({*self.config.permitted_axioms, *request.permitted_axioms})
        self.shared["permitted"] = self.permitted
        self.entries = [
            (path, {"text": project.text(path), "path": path, "module": project.module_of(path)})
            for path in request.paths
        ]
        self.waivers = Waivers(request.waivers or WaiverFile.of(tree), get_args(AuditRule))


class AuditLeanKind(LeanKind[AuditLean]):
    name = "audit-lean"
    request = AuditLean
    job = _AuditJob

    def scope(self, request: AuditLean) -> Literal["upload"]:
        return "upload"

    def assemble(self, request: AuditLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _AuditJob(request, objects)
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
            """A waiver is stale only if every file was audited: any other file may hold what it covers."""
            return not request.is_subset and len(reports) == len(outcomes)

        return findings_result(head, outcomes, reports, job.waivers, was_tried, inputs, job.tree.hashes.get)


KIND = AuditLeanKind()
