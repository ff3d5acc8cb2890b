"""An untrusted text on its way to a judge, and the task of checking one that has no target."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from leanref.lean.engine import Engine, Text
from leanref.lean.header import MATHLIB, parse_header, with_whole_mathlib
from leanref.lean.holes import with_equations
from leanref.lean.policy import Policy
from leanref.lean.project.toolchain import WrongToolchain
from leanref.lean.replies import Reply
from leanref.lean.tasks import Task, audited, declarations, require_compiled
from leanref.lean.verdict import Stop, Verdict

# Earlier versions have the kernel itself run the submission's code, which a judge never does.
_STATES_NATIVE_CLAIMS = (4, 29)


class Submission:
    def __init__(self, lean: Engine, text: Text, modules: Sequence[str], policy: Policy) -> None:
        """`modules` are those that its judge imports."""
        if policy.allow_native and lean.workspace.toolchain.number < _STATES_NATIVE_CLAIMS:
            raise WrongToolchain("native evaluation can be allowed only on Lean 4.29 or later")
        self._lean, self._text, self._modules, self._policy = lean, text, modules, policy
        self.compiled = require_compiled(lean.elaborate(text, sorries=True))
        self._declarations = declarations(self.compiled)

    def add_equations(self, definitions: Sequence[str]) -> bool:
        """Elaborates it again, so that it also declares these definitions' equations."""
        if definitions:
            with suppress(Stop):
                text = replace(self._text, source=with_equations(self._text.source, definitions))
                self._declarations = declarations(require_compiled(self._lean.elaborate(text)))
                self._text = text
                return True
        return False

    def audit(self, *inputs: bytes, **question: Any) -> Reply:
        """A judge's findings, once any native claims that the policy allows have been evaluated."""
        lean, policy = self._lean, self._policy
        modules, unit, permitted = self._modules, self._text.unit, policy.permitted_axioms
        question |= policy.flags

        def judge(**more: Any) -> Reply:
            return lean.judge(modules, unit, permitted, self._declarations, *inputs, **question, **more)

        audit = judge()
        if self.add_equations(audit.code_lacks_equations):
            audit = judge()
        if audit.claims:
            evaluated = lean.evaluate(modules, unit, permitted, self._declarations, audit.claims)
            if evaluated.axioms is not None and not evaluated.findings:
                return judge(established=audit.claims)
            for finding in (finding for finding in audit.findings if finding.reason == "axiom"):
                finding.message += "".join(f"\n{doubt.message}" for doubt in evaluated.findings[:3])
        return audit


@dataclass(frozen=True)
class CheckSnippet(Task):
    """Passing means only that it compiles and that what it declares is sound."""

    text: str
    policy: Policy = field(default_factory=Policy)
    whole_mathlib: bool = False

    def decide(self, lean: Engine) -> Verdict:
        environment = lean.workspace.environment
        widen = self.whole_mathlib and environment and environment.has_build_of(MATHLIB)
        source = with_whole_mathlib(self.text) if widen else self.text
        text = Text(source, self.unit(lean.workspace), trusted=False)
        snippet = Submission(lean, text, parse_header(source).modules, self.policy)
        return audited(snippet.compiled, snippet.audit(trusted=False))
