"""Audits one module: finds the axioms, `sorry` included, that each of its declarations rests on."""

from collections.abc import Iterator
from dataclasses import dataclass

from leanref.common import some_of
from leanref.lean.engine import Engine
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Surveyed
from leanref.lean.tasks import LeanTask
from leanref.lean.verdict import Diagnostic, Verdict, not_passed
from leanref.lint.findings import AuditRule, Declaration, Finding, LintReport, Reported

_SORRY = "sorryAx"
_MOST_CHAINS = 5


def _finding(one: Surveyed, rule: AuditRule, axioms: list[str], path: str) -> Finding:
    sources = sorted({name for axiom in axioms for name in one.refused[axiom].entries})
    what = "`sorry`" if rule == "sorry" else some_of([f"`{axiom}`" for axiom in axioms])
    if one.kind == "axiom" and len(axioms) == 1 and sources == [one.name]:
        message = "is an axiom that is not permitted"
    elif others := [name for name in sources if name != one.name]:
        message = f"rests on {what}{' itself, and' * (one.name in sources)} through {some_of(others)}"
    else:
        message = f"uses {what}"
    # The driver's chain lacks the declaration and the axiom at its ends. If the declaration is that axiom,
    # `dict.fromkeys` lists it once.
    chains = [
        dict.fromkeys([one.name, *one.refused[axiom].through, axiom]) for axiom in axioms[:_MOST_CHAINS]
    ]
    return Finding(
        id=one.name,
        rule=rule,
        message=message,
        file=path,
        line=one.line,
        about=axioms,
        sources=sources,
        evidence="\n".join(map(" → ".join, chains)),
    )


def _findings(one: Surveyed, path: str) -> Iterator[Finding]:
    if _SORRY in one.refused:
        yield _finding(one, "sorry", [_SORRY], path)
    if axioms := sorted(one.refused.keys() - {_SORRY}):
        yield _finding(one, "axiom", axioms, path)


def _is_native_claim(one: Surveyed) -> bool:
    return one.kind == "axiom" and "._native." in one.name


def _without_native_axioms(surveyed: list[Surveyed]) -> list[Surveyed]:
    """Leaves out the axioms that `native_decide` declares. Each is reported with the theorem that uses it."""
    used = {axiom for one in surveyed if one.kind != "axiom" for axiom in one.axioms}
    return [one for one in surveyed if not (_is_native_claim(one) and used.issuperset(one.axioms))]


@dataclass(frozen=True)
class Audit(LeanTask):
    path: str
    permitted: tuple[str, ...]

    def unit(self, workspace: Workspace) -> CompiledFile:
        return workspace.unit(self.path)

    def decide(self, lean: Engine) -> Verdict:
        unit, report = self.unit(lean.workspace), LintReport()
        if lean.workspace.layout.by_module.get(unit.module) != unit:
            message = f"cannot be built: Lake takes another file for the module {unit.module}"
            return not_passed("failed", "incomplete", Diagnostic(message=message, file=self.path))
        for one in _without_native_axioms(lean.survey(unit.module, self.permitted)):
            axioms = None if one.kind == "unsafe" else sorted(one.axioms)
            report.declarations.append(
                Declaration(name=one.name, kind=one.kind, line=one.line, axioms=axioms)
            )
            report.findings += _findings(one, self.path)
            if axioms is None:
                message = "not audited; no theorem can mention it"
                note = Finding(id=one.name, rule="unsafe", message=message, file=self.path, line=one.line)
                report.notes.append(note)
        return Reported.of(report)
