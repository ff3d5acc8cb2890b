"""The task of judging an untrusted solution against a target's holes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import get_args

from leanref.lean.engine import Engine, Text
from leanref.lean.header import code_of, header_line, parse_header
from leanref.lean.holes import with_equations, with_open_blocks
from leanref.lean.policy import Policy
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.lake import Unit
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Finding, Reason, Reply
from leanref.lean.submissions import Submission
from leanref.lean.targets import Stated, Target, TargetFile, data_of, invalid_target, state, state_true_answer
from leanref.lean.tasks import Task, audited
from leanref.lean.verdict import Diagnostic, HoleVerdict, Stop, Verdict, not_passed

_VARIABLES_HINT = (
    "\nAn `example` with `sorry` takes only the `variable`s that its statement names; "
    "the target should state its hypotheses itself."
)
# Attributes that have other code run in a definition's place.
_OTHER_CODE = re.compile(r"\b(?:implemented_by|extern|csimp)\b")
_FAILED_TEST = re.compile("did not evaluate to|does not match generated message")


def _is_mismatch(audit: Reply) -> bool:
    return any(finding.reason == "statement-mismatch" for finding in audit.findings)


def _hole_verdict(name: str, reasons: Sequence[Reason]) -> HoleVerdict:
    reason = min(reasons, key=get_args(Reason).index, default=None)
    return HoleVerdict(name=name, verdict="failed" if reason else "passed", reason=reason)


@dataclass(frozen=True)
class Grade(Task):
    target: Target
    solution: str
    policy: Policy = field(default_factory=Policy)
    # Where the solution lies in the project, if it does.
    path: str | None = None
    # The target with the true answers in their holes.
    answer: str | None = None

    def unit(self, workspace: Workspace) -> Unit:
        """Its own options, but the target's module, so that their private names agree."""
        unit = self.target.unit(workspace)
        return replace(unit, arguments=workspace.unit(self.path).arguments) if self.path else unit

    def decide(self, lean: Engine) -> Verdict:
        stated = state(self.target, lean, precedes_solution=True)
        try:
            verdict = self._decide(lean, stated)
        except Stop as stop:
            verdict = stop.verdict
        return verdict.model_copy(update={"diagnostics": [*verdict.diagnostics, *stated.warnings]})

    def _decide(self, lean: Engine, stated: Stated) -> Verdict:
        text = Text(self.solution, self.unit(lean.workspace), False, data_of(self.target, lean.workspace))
        solution = Submission(lean, text, self._judges_imports(lean), self.policy)
        audit = self._audit(lean, solution, stated)
        if flaws := [finding for finding in audit.findings if finding.reason == "invalid-target"]:
            raise invalid_target(Diagnostic(message=flaws[0].message))
        if self.policy.computable_answers and audit.answers and not audit.findings:
            audit.findings = self._marks_against_running([answer.name for answer in audit.answers])
        drops_variables = isinstance(self.target, TargetFile) and any(
            hole.has_variables for hole in stated.reply.holes
        )
        verdict = audited(
            solution.compiled, audit, mismatch_hint=_VARIABLES_HINT * drops_variables, whole_file=False
        )
        if verdict.name == "passed":
            self._require_tests(lean, text, stated.tests)
        return verdict.model_copy(
            update={
                "reason": verdict.reason or ("disproof" if audit.disproved else None),
                "holes": [_hole_verdict(*found) for found in audit.hole_findings],
                "answers": audit.answers,
                "answer_checked": audit.answers_checked and bool(audit.answers),
            }
        )

    def _audit(self, lean: Engine, solution: Submission, stated: Stated) -> Reply:
        """What fills a hole can change how Lean encodes the rest of its definition. So a mismatch gets up to
        two more looks, at the same solution: with room for it in loops, and by recursions' equations."""
        target = self.target
        if not isinstance(target, TargetFile):
            return solution.audit(stated.reply.frames[0], holes=stated.reply.holes_for_judge)
        truth = [state_true_answer(target, self.answer, lean)] if self.answer is not None else []

        def against(one: Stated) -> Reply:
            return solution.audit(one.reply.frames[0], *truth, holes=one.reply.holes_for_judge)

        def reworded(text: str, otherwise: Stated) -> Stated:
            with suppress(Stop):
                return state(replace(target, text=text), lean)
            return otherwise

        first = audit = against(stated)
        if _is_mismatch(audit) and (opened := with_open_blocks(stated.text, self.solution)) != stated.text:
            audit = against(stated := reworded(opened, stated))
        theirs, own = audit.holes_lack_equations
        if _is_mismatch(audit) and (solution.add_equations(own) or theirs):
            audit = against(reworded(with_equations(stated.text, theirs), stated) if theirs else stated)
        # A message should show the target as its author wrote it.
        return first if _is_mismatch(audit) and "leanrefRestOfBlock" in stated.text else audit

    def _marks_against_running(self, answers: Sequence[str]) -> list[Finding]:
        """The judge has compiled the answers. With these words its own file would run other code, or none."""
        own, given = code_of(self.solution), code_of(self.target.text)
        names = "|".join(re.escape(name.rpartition(".")[2]) for name in answers)
        for pattern in (
            _OTHER_CODE,
            re.compile(rf"\bnoncomputable\s+(?:def|abbrev|instance)\s+(?:\S*\.)?(?:{names})\b"),
        ):
            if len(found := pattern.findall(own)) > len(pattern.findall(given)):
                message = f"the policy asks for computable answers, so refuses `{found[-1]}`"
                return [Finding(reason="noncomputable", declaration="", message=message)]
        return []

    def _require_tests(self, lean: Engine, text: Text, tests: Sequence[str]) -> None:
        """Runs the target's tests that the solution left out."""
        own = "".join(code_of(self.solution).split())
        if lacking := [test for test in tests if "".join(code_of(test).split()) not in own]:
            tested = lean.elaborate(replace(text, source="\n".join([self.solution, *lacking])))
            if failed := [found.message for found in tested.errors if _FAILED_TEST.search(found.message)]:
                raise Stop(not_passed("failed", "compile-error", f"a test of the target fails: {failed[0]}"))

    def _judges_imports(self, lean: Engine) -> list[str]:
        """The target's imports, so that a solution cannot drop one and redefine what it held; and any more
        that the solution has and may have."""
        modules = parse_header(self.target.text).modules
        unit, more = self.unit(lean.workspace), list[str]()
        for module in dict.fromkeys(parse_header(self.solution).modules):
            if module in ("Init", *modules) or module in lean.for_setup().loaded_by(modules, unit):
                continue
            if self._reaches_reference(lean, module):
                cause = "it reaches the module that holds the reference proof"
            elif module in self.policy.allowed_imports or self._comes_with_an_allowed_import(lean, module):
                more.append(module)
                continue
            else:
                cause = "the target does not load it, and the catalog does not allow it"
            message = f"{module} may not be imported: {cause}"
            place = Diagnostic(message=message, line=header_line(self.solution), column=0)
            raise Stop(not_passed("failed", "compile-error", place))
        return [*modules, *more]

    def _reaches_reference(self, lean: Engine, module: str) -> bool:
        return self.target.unit(lean.workspace) in lean.workspace.layout.closure([module])

    def _comes_with_an_allowed_import(self, lean: Engine, module: str) -> bool:
        for allowed in (
            name for name in self.policy.allowed_imports if not self._reaches_reference(lean, name)
        ):
            with suppress(Stop, MissingEnvironment):  # What cannot be imported brings nothing.
                if module in lean.for_setup().loaded_by([allowed], self.unit(lean.workspace)):
                    return True
        return False
