"""`lint-lean`: looks for what is wrong with the tasks of a catalog or of a dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from leanref.catalog.open_problems import open_problems
from leanref.errors import InputError
from leanref.files.hashing import lean_text
from leanref.files.tree import Objects, Sha256
from leanref.jobs.findings_result import findings_result, report_of, with_report
from leanref.jobs.kind import Context, Outcome, Result
from leanref.jobs.lean_items import LeanFile, LeanItem, text_sha256
from leanref.jobs.lean_kind import LeanJob, LeanKind, LeanRequest
from leanref.jobs.references import reference_data, select_cores
from leanref.lean.checker import Checked, Checker
from leanref.lean.policy import Policy
from leanref.lean.targets import TargetFile
from leanref.lean.tasks import CheckReference
from leanref.limits import Limits
from leanref.lint.duplicates import duplicates
from leanref.lint.findings import Finding, LintReport, LintRule, Reported, rules_sha256
from leanref.lint.leaks import proofs_in_imports, proofs_in_text
from leanref.lint.task import Lint
from leanref.lint.waivers import WAIVERS, Waiver, WaiverFile, Waivers


class LintLean(LeanRequest):
    """Looks for tasks that are broken, false, or unlikely to say what was meant.

    Give either a `catalog` or `problems`.

    With a `catalog` it needs the scope `upload`, since the findings quote proofs.
    """

    kind: Literal["lint-lean"] = Field("lint-lean", description="Always `lint-lean`.")
    catalog: Sha256 | None = Field(
        None, description="The hash of the uploaded catalog whose tasks are to be linted."
    )
    problems: list[LeanFile] | None = Field(
        None,
        description="A dataset's problems, each with an `id` and a `source`, which is a Lean file whose last "
        "theorem has `sorry` for its proof.",
    )
    only: list[str] | None = Field(
        None, description="The ids of the cores or problems to lint; by default all of them."
    )
    waivers: WaiverFile | None = Field(
        None,
        description=f"An object whose `text` is a file of waivers; by default a catalog's own {WAIVERS}.",
    )

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.catalog is None) == (self.problems is None):
            raise ValueError("give either `catalog` or `problems`")
        return self


class LintItem(LeanItem):
    # A core's task, with `sorry` for its proof. The core's reference is in `text`.
    task: str = ""
    allowed: tuple[str, ...] = ()

    @property
    def modules(self) -> list[str]:
        return [*super().modules, *self.allowed]

    def as_task(self) -> Lint:
        policy = Policy().added_to(self.allowed, self.permitted)
        if not self.source:
            return Lint(TargetFile(self.text or ""), policy)
        reference = CheckReference(self.text or "", self.source, self.permitted)
        return Lint(TargetFile(self.task, self.path), policy, reference)

    def granted(self, checker: Checker) -> Limits:
        """A dataset's problems need only the scope `submit`, so their request can lower limits but not raise
        them.
        """
        if self.source:
            return checker.limits(**self.limits)
        usual = checker.limits().model_dump()
        return checker.limits(**{name: min(value, usual[name]) for name, value in self.limits.items()})

    def cache_parts(self) -> dict[str, Any]:
        return {
            "text": [self.text, self.task],
            "target": [self.source and asdict(self.source), self.path],
            "policy": [self.permitted, self.allowed, rules_sha256()],
        }

    def run(self, item_id: str, context: Context) -> Outcome:
        if failure := self.failure:
            message = f"it cannot be extracted: {failure.message}"
            finding = Finding(rule="broken-task", message=message, file=failure.file, line=failure.line)
            checked = Checked(Reported.of(LintReport(findings=[finding])))
        else:
            checked = self.check(self.as_task(), context)
        return with_report(self, item_id, checked, context.objects)


class _LintJob(LeanJob[LintItem]):
    item = LintItem

    def __init__(self, request: LintLean, objects: Objects) -> None:
        super().__init__(request, objects)
        self.is_subset, self.entries = request.only is not None, []
        if catalog := self.catalog:
            unproved = open_problems(catalog)
            for core in select_cores(catalog, request.only):
                task = {"task": f"{core.row.get('lean_task', '')}  sorry\n", "path": core.row["source_file"]}
                self.entries.append((core.id, reference_data(catalog, core, unproved) | task))
        else:
            problems, only = request.problems or (), set(request.only or ())
            if unknown := only.difference(one.id for one in problems):
                raise InputError(f"no problem has the id {min(unknown)!r}")
            chosen = (one for one in problems if one.id in only or not only)
            self.entries = [(one.id, {"text": lean_text(one.source)}) for one in chosen]
        self.shared["allowed"] = self.config.allowed_imports
        self.waivers = Waivers(request.waivers or WaiverFile.of(self.tree), get_args(LintRule))

    def hashes(self, item_id: str) -> dict[str, Any]:
        text = self[item_id].text
        hashes = {"input_sha256": None if text is None else text_sha256(text)}
        if self.catalog:
            hashes["binding_sha256"] = self.catalog.cores[item_id].row.get("binding_sha256")
        return hashes

    def _between_tasks(self, reports: Mapping[str, LintReport]) -> Iterator[Finding]:
        yield from duplicates(reports)
        if catalog := self.catalog:
            everyone = [core for core in catalog.cores.values() if core.reference]
            chosen = [catalog.cores[name] for name in self if catalog.cores[name].reference]
            yield from proofs_in_text(everyone, chosen)
            yield from proofs_in_imports(catalog, everyone, chosen)

    def reports(self, outcomes: Sequence[Outcome]) -> dict[str, LintReport]:
        """Each task's report, in the job's order, with the findings that come from comparing tasks.

        Every finding is given its task's id, and the task's file and line if it has none.
        """
        own = {outcome.id: report_of(outcome) for outcome in outcomes}
        reports = {name: own[name] or LintReport() for name in self}
        for finding in list(self._between_tasks(reports)):
            reports[finding.id].findings.append(finding)
        for name, report in reports.items():
            row = self.catalog.cores[name].row if self.catalog else {}
            for finding in (*report.findings, *report.unchecked, *report.notes):
                finding.id = name
                if not finding.file:
                    finding.file, finding.line = row.get("source_file"), row.get("source_line")
        return reports


class LintLeanKind(LeanKind[LintLean]):
    name = "lint-lean"
    request = LintLean
    job = _LintJob

    def scope(self, request: LintLean) -> Literal["submit", "upload"]:
        # A catalog's findings quote its proofs. A dataset's findings hold only what their sender could work
        # out.
        return "upload" if request.catalog else "submit"

    def assemble(self, request: LintLean, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        job = _LintJob(request, objects)
        head: dict[str, Any] = {"kind": self.name, "is_subset": job.is_subset}
        if job.catalog:
            head["catalog"] = {"name": job.catalog.name, "version": job.catalog.version}
        reports = job.reports(outcomes)
        # A task that does not compile, or whose check did not run, has had no rule applied.
        untried = {outcome.id for outcome in outcomes if "report" not in outcome.data}
        for name, report in reports.items():
            if any(one.rule == "broken-task" for one in (*report.findings, *report.unchecked)):
                untried.add(name)

        def was_tried(waiver: Waiver) -> bool:
            if job.is_subset and (waiver.id not in reports or waiver.rule == "duplicate"):
                return False
            return not (any(map(waiver.names, untried)) if "*" in waiver.id else waiver.id in untried)

        return findings_result(
            head, outcomes, reports, job.waivers, was_tried, job.hashes, job.tree.hashes.get
        )


KIND = LintLeanKind()
