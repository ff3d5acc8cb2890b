"""Lints one task, by applying in turn each rule that needs Lean."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from leanref.lean.engine import Engine, Text
from leanref.lean.policy import Policy
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.statements import statement_in_text
from leanref.lean.targets import Target, TargetFile, data_of, state
from leanref.lean.tasks import CheckReference, LeanTask
from leanref.lean.verdict import Stop, Verdict
from leanref.lint.auto_bound import find_auto_bound
from leanref.lint.findings import Finding, LintReport, Reported, Rule, TaskStatement
from leanref.lint.open_task import OpenTask
from leanref.lint.proofs import try_proofs
from leanref.lint.prover import Prover, limit_of
from leanref.lint.statement import examine_statement
from leanref.syntax.header import parse_header

_MOST_ERRORS = 3


def _failure(rule: Rule, message: str, verdict: Verdict) -> Finding:
    said = "\n".join(error.message for error in verdict.errors[:_MOST_ERRORS])
    return Finding(rule=rule, message=message, evidence=said or None)


@dataclass(frozen=True)
class Lint(LeanTask):
    # What solvers are given, with `sorry` for the proof.
    task: TargetFile
    policy: Policy
    # None for a dataset's problem.
    reference: CheckReference | None = None

    def unit(self, workspace: Workspace) -> CompiledFile:
        return self.task.unit(workspace)

    def decide(self, lean: Engine) -> Verdict:
        report = LintReport()
        # Lint's proofs are judged against the reference, as a run's answers are. If there is no reference
        # that passes, the task itself is the target.
        target: Target = self.task
        if self.reference and _passes(self.reference, lean, report):
            target = self.reference
        elif not _compiles(self.task, lean, report):
            return Reported.of(report)
        _record_statement(target, lean, report)
        prover = Prover(lean, target, OpenTask(self.task.text), self.policy)
        find_auto_bound(prover, self.unit(lean.workspace).options, report)
        if not prover.task.asks_for_proof:
            message = "no proofs were tried, since its last declaration is not a theorem"
            report.notes.append(Finding(rule="closed-by-tactic", message=message))
            return Reported.of(report)
        if more := self._allowed_imports(lean):
            # If these imports fail here, a solver could not use them either.
            with suppress(Stop, MissingEnvironment):
                if not prover.elaborate((widened := prover.task.importing(more)).source.text).errors:
                    prover.task = widened
        is_proved = isinstance(target, CheckReference) and not target.source.is_open
        proofs = examine_statement(prover, is_proved, report)
        if all(finding.rule != "counterexample" for finding in report.findings):
            try_proofs(prover, proofs, report)
        return Reported.of(report)

    def _allowed_imports(self, lean: Engine) -> Sequence[str]:
        """What a solver may add to the task's imports."""
        own, layout = parse_header(self.task.text).modules, lean.workspace.layout
        more = (module for module in self.policy.allowed_imports if module not in own)
        return [module for module in more if self.unit(lean.workspace) not in layout.closure([module])]


def _passes(reference: CheckReference, lean: Engine, report: LintReport) -> bool:
    try:
        verdict = reference.decide(lean.for_setup())
    except Stop as stop:
        verdict = stop.verdict
    if verdict.name == "failed" and verdict.reason != "crash":
        how = "rests on `sorry`" if verdict.reason == "sorry" else f"does not pass ({verdict.reason})"
        message = f"its reference {how}, so no run's answer to it can be graded"
        report.findings.append(_failure("unproved-reference", message, verdict))
    elif verdict.name != "passed":
        report.cut_short("unproved-reference", limit_of(verdict))
    return verdict.name == "passed"


def _record_statement(target: Target, lean: Engine, report: LintReport) -> None:
    """Records what the task asks, for the job to compare with the others."""
    try:
        reply, unit = state(target, lean).reply, target.unit(lean.workspace)
        if statement := statement_in_text(lean, unit, target.text, reply, reply.holes[-1].index):
            report.statement = TaskStatement(text=statement.text, sha256=statement.whole_sha256)
    except Stop as stop:
        report.cut_short("duplicate", limit_of(stop.verdict))


def _compiles(task: TargetFile, lean: Engine, report: LintReport) -> bool:
    try:
        state(task, lean)
    except Stop as stop:
        if stop.verdict.reason == "target-limit":
            report.cut_short("broken-task", _limit_met_by(task, lean))
        elif stop.verdict.reason != "invalid-target":
            raise
        else:
            report.findings.append(_failure("broken-task", "the task does not compile", stop.verdict))
        return False
    return True


def _limit_met_by(task: TargetFile, lean: Engine) -> str:
    try:
        lean.elaborate(Text(task.text, task.unit(lean.workspace), False, data_of(task, lean.workspace)))
    except Stop as stop:
        return limit_of(stop.verdict)
    return "timeout"  # The second try hit no limit. Only a time limit can be hit once and then missed.
