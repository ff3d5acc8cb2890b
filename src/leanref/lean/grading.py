"""The task of judging an untrusted solution against a target's holes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

from leanref.files.hashing import sha256
from leanref.lean.engine import Engine, Text
from leanref.lean.equations import with_equations
from leanref.lean.imports import imports_of_solution
from leanref.lean.policy import Policy
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import JudgeFinding, Reason, Reply
from leanref.lean.solution_modules import with_modules
from leanref.lean.submissions import Imported, Submission
from leanref.lean.targets import (
    StatedTarget,
    Target,
    TargetFile,
    data_of,
    invalid_target,
    state,
    state_true_answer,
)
from leanref.lean.tasks import CheckReference, LeanTask, audited
from leanref.lean.verdict import UNCONFIRMED, Diagnostic, HoleVerdict, Stop, Verdict

# An answer's id starts with this many digits of its target's hash.
TARGET_DIGITS = 12

_VARIABLES_HINT = (
    "\nAn `example` with `sorry` takes only the `variable`s that its statement names; "
    "the target should state its hypotheses itself."
)


def start_of_answer_ids(target: str) -> str:
    """How the id of every answer to this target begins, so that an item needs only its own rulings."""
    return sha256(target.strip())[:TARGET_DIGITS]


def _is_mismatch(audit: Reply) -> bool:
    return any(finding.reason == "statement-mismatch" for finding in audit.findings)


def _hole_verdict(name: str, reasons: Sequence[Reason]) -> HoleVerdict:
    reason = min(reasons, key=get_args(Reason).index, default=None)
    return HoleVerdict(name=name, verdict="failed" if reason else "passed", reason=reason)


@dataclass(frozen=True)
class Grade(LeanTask):
    target: Target
    solution: str
    policy: Policy = field(default_factory=Policy)
    # Where the solution lies in the project, if it does.
    path: str | None = None
    # The target with the true answers in their holes.
    answer: str | None = None
    # Whether a person has ruled an unconfirmed answer right, by the answer's id.
    rulings: Mapping[str, bool] = field(default_factory=dict)
    # The texts of the solution's own modules, by name.
    modules: Mapping[str, str] = field(default_factory=dict)

    def unit(self, workspace: Workspace) -> CompiledFile:
        """The solution keeps its options, but takes the target's module name so that private names agree."""
        unit = self.target.unit(workspace)
        return replace(unit, arguments=workspace.unit(self.path).arguments) if self.path else unit

    def decide(self, lean: Engine) -> Verdict:
        stated = state(self.target, lean, precedes_solution=True)
        text = Text(self.solution, self.unit(lean.workspace), False, data_of(self.target, lean.workspace))
        of_modules: list[Diagnostic] = []
        try:
            imported = imports_of_solution(text, self.modules, self.target, self.policy, lean)
            text, of_modules = with_modules(text, self.modules, lean)
            verdict = self._decide(lean, stated, text, imported)
        except Stop as stop:
            verdict = stop.verdict
        diagnostics = [*of_modules, *verdict.diagnostics, *stated.warnings]
        return verdict.model_copy(update={"diagnostics": diagnostics, "meaning": stated.meaning})

    def _decide(self, lean: Engine, stated: StatedTarget, text: Text, imported: Imported) -> Verdict:
        is_file = isinstance(self.target, TargetFile)
        has_code = is_file and any(hole.is_definition for hole in stated.reply.holes)
        solution = Submission(lean, text, imported, self.policy, code=has_code)
        audit, stated = self._audit(lean, solution, stated)
        if flaws := [finding for finding in audit.findings if finding.reason == "invalid-target"]:
            raise invalid_target(Diagnostic(message=flaws[0].message))
        if stated.tests and all(finding.reason == UNCONFIRMED for finding in audit.findings):
            audit.findings += self._failed_tests(lean, imported.trusted, solution, stated)
        answer_id = None
        if {finding.reason for finding in audit.findings} == {UNCONFIRMED}:
            answer_id = start_of_answer_ids(self.target.text) + sha256(audit.frames[0])[: 32 - TARGET_DIGITS]
            _apply_ruling(audit, self.rulings.get(answer_id))
        drops_variables = is_file and any(hole.has_variables for hole in stated.reply.holes)
        verdict = audited(
            solution.compiled, audit, mismatch_hint=_VARIABLES_HINT * drops_variables, whole_file=False
        )
        how = "ruling" if answer_id else "disproof" if audit.disproved else None
        return verdict.model_copy(
            update={
                "reason": verdict.reason or how,
                "holes": [_hole_verdict(*found) for found in audit.hole_findings],
                "answers": audit.answers,
                "answer_checked": audit.answers_checked,
                "answer_id": answer_id,
            }
        )

    def _audit(self, lean: Engine, solution: Submission, stated: StatedTarget) -> tuple[Reply, StatedTarget]:
        """What fills a hole can change how Lean encodes a recursion around it. So a mismatch gets a second
        look, by the equations of the two texts' recursions. Also gives the target as it was last judged."""
        target = self.target
        if not isinstance(target, TargetFile):
            return solution.audit(stated.reply.frames[0], holes=stated.reply.holes_for_judge), stated
        truth = [state_true_answer(target, self.answer, lean)] if self.answer is not None else []

        def against(one: StatedTarget) -> Reply:
            return solution.audit(
                one.reply.frames[0],
                *truth,
                holes=one.reply.holes_for_judge,
                has_tests=bool(one.tests),
                replaced=sorted(set(solution.compiled.replaced).difference(one.reply.replaced)),
            )

        audit = against(stated)
        theirs, own = audit.holes_lack_equations
        if _is_mismatch(audit) and (solution.add_equations(own) or theirs):
            with suppress(Stop):
                stated = (
                    state(replace(target, text=with_equations(target.text, theirs)), lean)
                    if theirs
                    else stated
                )
            audit = against(stated)
        return audit, stated

    def _failed_tests(
        self, lean: Engine, modules: Sequence[str], solution: Submission, stated: StatedTarget
    ) -> list[JudgeFinding]:
        assert stated.text
        tested = lean.run_tests(
            modules,
            stated.text,
            self.policy.permitted_axioms,
            solution.declarations,
            stated.reply.frames[0],
            holes=stated.reply.holes_for_judge,
            tests=stated.tests,
            established=solution.established,
        )
        causes = [finding.message for finding in tested.findings]
        if tested.axioms is None:
            causes.append("the target's tests did not run")
        return [JudgeFinding(reason="test", declaration="", message=cause) for cause in causes]


@dataclass(frozen=True)
class Unanswered(LeanTask):
    """A catalog's task with nothing to judge. A run still records what it means."""

    target: Target
    verdict: Verdict

    def unit(self, workspace: Workspace) -> CompiledFile:
        return self.target.unit(workspace)

    def decide(self, lean: Engine) -> Verdict:
        try:
            return self.verdict.model_copy(update={"meaning": state(self.target, lean).meaning})
        except Stop as stop:
            # An export's task that cannot be stated any more is a sign of the wrong project.
            is_exported = isinstance(self.target, CheckReference) and self.target.source.meaning
            return stop.verdict if is_exported and stop.verdict.reason == "invalid-target" else self.verdict


def _apply_ruling(audit: Reply, is_right: bool | None) -> None:
    """Applies a person's ruling to an audit that found nothing but unconfirmed answers."""
    if is_right is None:
        return
    message = "a person has ruled that this answer is wrong"
    audit.findings = (
        [] if is_right else [JudgeFinding(reason="wrong-answer", declaration="", message=message)]
    )
    ruled: list[Reason] = [finding.reason for finding in audit.findings]
    audit.hole_findings = [(name, ruled if reasons else []) for name, reasons in audit.hole_findings]
