"""An untrusted text on its way to a judge, and the task of checking one that has no target."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from leanref.lean.engine import Engine, Text
from leanref.lean.equations import with_equations
from leanref.lean.policy import Policy
from leanref.lean.replies import Reply
from leanref.lean.tasks import LeanTask, audited, declarations, require_compiled
from leanref.lean.verdict import Stop, Verdict
from leanref.syntax.header import MATHLIB, parse_header, with_whole_mathlib


@dataclass(frozen=True)
class Imported:
    """How a submission's imports reach its judge."""

    # The judge imports these.
    trusted: Sequence[str]
    # The project's own modules that only the submission loads. The judge replays what it uses of them.
    replayed: Sequence[str] = ()
    # Whether those may be the submitter's own work, and so may have attacked the process that loaded them.
    may_attack: bool = False


class Submission:
    def __init__(
        self, lean: Engine, text: Text, imported: Imported, policy: Policy, *, code: bool = False
    ) -> None:
        """`code` says that the submission may have code to be judged, and not only proofs."""
        self._lean, self._text, self._imported, self._policy, self._code = lean, text, imported, policy, code
        # The claims of native evaluation that have been found true.
        self.established: list[int] = []
        self.compiled, self.declarations = self._elaborate(text, is_reported=True)

    def _elaborate(self, text: Text, *, is_reported: bool = False) -> tuple[Reply, bytes]:
        lean, imported = self._lean, self._imported
        try:
            may_stop = is_reported and lean.stop_at_first_error
            compiled = lean.elaborate(text, sorries=is_reported, code=self._code, may_stop=may_stop)
            lean.usage.stopped_early = compiled.stopped_early and bool(compiled.errors)
            require_compiled(compiled)
            if not imported.replayed:
                return compiled, declarations(compiled)
            whole = lean.include(text, imported.replayed, declarations(compiled))
            compiled.replaced += whole.replaced
            return compiled, declarations(whole)
        finally:
            if imported.replayed and imported.may_attack:
                lean.slot.discard()

    def add_equations(self, definitions: Sequence[str]) -> bool:
        """Elaborates the text again, so that it also declares these definitions' equations."""
        if definitions:
            with suppress(Stop):
                text = replace(self._text, source=with_equations(self._text.source, definitions))
                self.declarations, self._text = self._elaborate(text)[1], text
                return True
        return False

    def audit(self, *inputs: bytes, **question: Any) -> Reply:
        """A judge's findings, once any native claims that the policy allows have been evaluated."""
        lean, policy = self._lean, self._policy
        modules, unit, permitted = self._imported.trusted, self._text.unit, policy.permitted_axioms
        question |= policy.flags

        def judge(**more: Any) -> Reply:
            return lean.judge(modules, unit, permitted, self.declarations, *inputs, **question, **more)

        audit = judge()
        if self.add_equations(audit.code_lacks_equations):
            audit = judge()
        if audit.claims:
            evaluated = lean.evaluate(modules, unit, permitted, self.declarations, audit.claims)
            if evaluated.axioms is not None and not evaluated.findings:
                self.established = audit.claims
                return judge(established=audit.claims)
            for finding in (finding for finding in audit.findings if finding.reason == "axiom"):
                finding.message += "".join(f"\n{doubt.message}" for doubt in evaluated.findings[:3])
        return audit


@dataclass(frozen=True)
class CheckSnippet(LeanTask):
    """Passing means only that it compiles and that what it declares is sound."""

    text: str
    policy: Policy = field(default_factory=Policy)
    whole_mathlib: bool = False

    def decide(self, lean: Engine) -> Verdict:
        environment = lean.workspace.environment
        widen = self.whole_mathlib and environment and environment.has_build_of(MATHLIB)
        source = with_whole_mathlib(self.text) if widen else self.text
        text = Text(source, self.unit(lean.workspace), trusted=False)
        snippet = Submission(lean, text, Imported(parse_header(source).modules), self.policy)
        return audited(snippet.compiled, snippet.audit(trusted=False))
