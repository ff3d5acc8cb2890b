"""The Lean work of one item. A task asks an engine its questions, and gives the verdict."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from leanref.errors import Fault
from leanref.lean.engine import Engine, Text
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Reason, Reply
from leanref.lean.statements import meaning_sha256, statement_in_module, statement_in_text
from leanref.lean.verdict import OPEN_PROBLEM, Diagnostic, Stop, Verdict, not_passed
from leanref.syntax.header import (
    has_commands,
    header_line,
    name_parts,
    parse_header,
)
from leanref.syntax.open_proofs import ASSUMPTION, with_proof_assumed

_MAX_FINDINGS = 100
_VARIABLES_HINT = (
    '\nAn `example` takes other `variable`s than a theorem; try "named_target": true in the core.'
)


def _failed(reason: str, compiled: Reply, *causes: Diagnostic, axioms: list[str] | None = None) -> Verdict:
    diagnostics = [*compiled.diagnostics, *causes]
    return Verdict(
        name="failed", reason=reason, axioms=axioms or [], diagnostics=diagnostics, sorries=compiled.sorries
    )


def require_compiled(reply: Reply) -> Reply:
    if reply.errors:
        raise Stop(_failed("compile-error", reply))
    if reply.unfinished:
        message, line = reply.unfinished
        raise Stop(_failed("incomplete", reply, Diagnostic(message=message, line=line, column=0)))
    return reply


def declarations(compiled: Reply) -> bytes:
    if len(compiled.frames) != 1:
        raise Stop(
            _failed("kernel", compiled, *(Diagnostic(message=one.message) for one in compiled.findings[:1]))
        )
    return compiled.frames[0]


def audited(compiled: Reply, audit: Reply, *, mismatch_hint: str = "", whole_file: bool = True) -> Verdict:
    """The only source of `passed`: an audit that took place, and found nothing."""
    if audit.axioms is None:
        raise Fault("the driver answered without an audit")
    axioms, places = sorted(audit.axioms), dict(compiled.places)
    if findings := sorted(audit.findings, key=lambda finding: get_args(Reason).index(finding.reason)):
        reason = findings[0].reason
        # What Lean generated only repeats the findings of the declaration that it belongs to.
        shown = [finding for finding in findings if finding.declaration in places]
        if not (shown and shown[0].reason == reason):
            shown.insert(0, findings[0])
        causes = []
        for finding in shown[:_MAX_FINDINGS]:
            line, column = places.get(finding.declaration, (None, None))
            hint = mismatch_hint if finding.reason == "statement-mismatch" else ""
            causes.append(Diagnostic(message=finding.message + hint, line=line, column=column))
        return _failed(reason, compiled, *causes, axioms=axioms)
    if whole_file and compiled.warns_of_sorry:
        cause = Diagnostic(message="Lean warns of a `sorry` that is in no declaration")
        return _failed("sorry", compiled, cause, axioms=axioms)
    return Verdict(
        name="passed",
        reason=None,
        axioms=axioms,
        diagnostics=compiled.diagnostics,
        sorries=compiled.sorries,
        proof=audit.proof,
    )


class LeanTask(ABC):
    @abstractmethod
    def decide(self, lean: Engine) -> Verdict:
        """May also end by raising `Stop`, or a `Fault` of ours."""

    def unit(self, workspace: Workspace) -> CompiledFile:
        """The file whose options apply."""
        return workspace.unit(None)


@dataclass(frozen=True)
class CheckFile(LeanTask):
    """A trusted file: all that it declares has to be sound."""

    text: str
    permitted: tuple[str, ...] = ()
    path: str | None = None

    def unit(self, workspace: Workspace) -> CompiledFile:
        return workspace.unit(self.path)

    def decide(self, lean: Engine) -> Verdict:
        header, unit = parse_header(self.text), self.unit(lean.workspace)
        text = Text(self.text, unit, True, lean.workspace.project.data_named_in(self.text, self.path))
        # A module or prelude file sees only part of its imports, so a separate judge audits it.
        if header.is_module or header.prelude or lean.exports:
            compiled = require_compiled(lean.elaborate(text))
            audit = lean.judge(header.modules, unit, self.permitted, declarations(compiled), trusted=True)
        else:
            compiled = audit = require_compiled(lean.elaborate_and_audit(text, self.permitted))
        if not (header.imports or has_commands(self.text)):
            cause = Diagnostic(message="the file has nothing to check", line=1, column=0)
            return _failed("incomplete", compiled, cause)
        return audited(compiled, audit)


@dataclass(frozen=True)
class SourceTheorem:
    """The theorem that a reference was extracted from."""

    module: str
    declaration: str
    # The line of the reference on which its own statement starts.
    target_line: int
    compare: bool = True
    # For an exported task, the hash of what it meant when it was exported.
    meaning: str | None = None
    # Whether it has a statement and no proof yet.
    is_open: bool = False


@dataclass(frozen=True)
class CheckReference(LeanTask):
    """A catalog's reference: it has to be sound, and to state what its source theorem states."""

    text: str
    source: SourceTheorem
    permitted: tuple[str, ...] = ()
    # What solvers are given, if that lacks some of the reference's text. It must state the same theorem.
    task: str | None = None

    def unit(self, workspace: Workspace) -> CompiledFile:
        return workspace.unit(workspace.project.path_of(self.source.module))

    def decide(self, lean: Engine) -> Verdict:
        try:
            verdict = self._with_task(lean, self.state(lean)[0])
        except Stop as stop:
            verdict = stop.verdict
        if not self.source.compare:
            return verdict
        statement = None
        with suppress(Stop):  # The statement is no part of the verdict.
            if verdict.name in ("passed", "failed"):
                statement = statement_in_module(lean, self.unit(lean.workspace), self.source.declaration)
        return verdict.model_copy(update={"statement": statement})

    def _with_task(self, lean: Engine, verdict: Verdict) -> Verdict:
        if verdict.name != "passed" or self.task is None:
            return verdict
        try:
            stated, _ = self._against_source(lean, f"{self.task}  sorry\n", self.task.count("\n") + 1)
        except Stop as stop:
            stated = stop.verdict
        if stated.name == "passed" or stated.reason in ("sorry", "axiom"):
            return verdict
        cause = Diagnostic(
            message=f"its task lacks the reference-only text, and so: {stated.errors[0].message}"
        )
        kept = {"axioms": verdict.axioms, "statement": verdict.statement}
        return stated.model_copy(update={"diagnostics": [*verdict.diagnostics, cause], **kept})

    def state(self, lean: Engine) -> tuple[Verdict, Reply]:
        """The verdict, and what the reference declared, with its statement as the one hole."""
        unit = self.unit(lean.workspace)
        if unit in lean.workspace.layout.closure(parse_header(self.text).modules):
            message = f"the reference's imports reach {unit.module}, which holds its own source theorem"
            cause = Diagnostic(message=message, line=header_line(self.text), column=0)
            raise Stop(not_passed("failed", "extraction", cause))
        if self.source.is_open:
            return self._stated(lean)
        try:
            return self._with_meaning(lean, *self._against_source(lean, self.text, self.source.target_line))
        except Stop:
            # A definition that has changed since the export may be what broke the proof.
            with suppress(Stop):
                if self.source.meaning and (stated := self._stated(lean))[0].meaning != self.source.meaning:
                    return stated
            raise

    def _stated(self, lean: Engine) -> tuple[Verdict, Reply]:
        """Checks everything in the reference except its proof."""
        line = self.source.target_line
        verdict, compiled = self._against_source(lean, with_proof_assumed(self.text, line), line, ASSUMPTION)
        axioms = [name for name in verdict.axioms if name != ASSUMPTION]
        verdict = verdict.model_copy(update={"axioms": axioms, "reason": verdict.reason or OPEN_PROBLEM})
        return self._with_meaning(lean, verdict, compiled)

    def _with_meaning(self, lean: Engine, verdict: Verdict, compiled: Reply) -> tuple[Verdict, Reply]:
        if verdict.reason == "kernel":
            return verdict, compiled
        unit, hole = self.unit(lean.workspace), compiled.holes[0].index
        statement = statement_in_text(lean, unit, self.text, compiled, hole)
        meaning = statement and meaning_sha256(statement, lean.workspace.project)
        if self.source.meaning not in (None, meaning):
            cause = Diagnostic(message="the task does not mean what it meant when it was exported")
            verdict = _failed("statement-mismatch", compiled, cause, axioms=verdict.axioms)
        return verdict.model_copy(update={"statement": statement, "meaning": meaning}), compiled

    def _against_source(self, lean: Engine, source: str, line: int, *assumed: str) -> tuple[Verdict, Reply]:
        unit, permitted = self.unit(lean.workspace), (*self.permitted, *assumed)
        text = Text(source, unit, True, lean.workspace.project.data_named_in(source, unit.path))
        compiled = require_compiled(lean.elaborate(text, holes=True, target_line=line))
        inputs, question = [declarations(compiled)], {}
        if not compiled.holes:
            cause = Diagnostic(message="the reference's last command declares nothing")
            raise Stop(_failed("missing-target", compiled, cause))
        if self.source.compare:
            inputs += lean.parts_of(unit)
            question["source"] = [compiled.holes[0].index, name_parts(self.source.declaration)]
        audit = lean.judge(parse_header(source).modules, unit, permitted, *inputs, trusted=True, **question)
        hint = _VARIABLES_HINT if compiled.holes[0].has_variables else ""
        return audited(compiled, audit, mismatch_hint=hint), compiled
