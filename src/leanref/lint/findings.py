"""The models of what lint and audit report: rules, findings, and the report on one item."""

from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from leanref.files.hashing import sha256
from leanref.lean.verdict import Verdict

LintRule = Literal[
    "broken-task",
    "unproved-reference",
    "counterexample",
    "vacuous",
    "truncated-subtraction",
    "truncated-division",
    "division-by-zero",
    "implication-under-exists",
    "unused-hypothesis",
    "auto-bound",
    "closed-by-lemma",
    "duplicate",
    "proof-in-text",
    "proof-in-imports",
]
AuditRule = Literal["sorry", "axiom"]
Rule = Literal[LintRule, AuditRule, "closed-by-tactic", "unsafe", "stale-waiver"]

# The name of Lean's own limit. It counts steps and not seconds, so every run would hit it alike.
HEARTBEATS = "heartbeats"


class Finding(BaseModel):
    # It is empty while Lean works, since equal tasks share a cached outcome.
    id: str = ""
    """The core, problem or declaration."""
    rule: Rule
    """The rule that found it."""
    message: str
    """One line for a person."""
    file: str | None = None
    """Its file in the project, or null."""
    line: int | None = None
    """Its line in that file, or null."""
    about: list[str] = []
    """The names, terms, tasks, imports or axioms that it concerns, to which a waiver can be narrowed."""
    sources: list[str] = []
    """In an audit, the declarations whose own text brings in the axioms."""
    evidence: str | None = None
    """The values, the proof or the chain of declarations that show it."""
    waiver: str | None = None
    """The reason of the waiver that covers it."""


class TaskStatement(BaseModel):
    """A task's statement.

    The hash covers the definitions that it uses, but not the names of its variables.
    """

    text: str
    sha256: str


class Declaration(BaseModel):
    name: str
    kind: str
    line: int
    # None for unsafe code, which is not audited.
    axioms: list[str] | None


class LintReport(BaseModel):
    """What lint or audit found in one item."""

    findings: list[Finding] = []
    notes: list[Finding] = []
    # The rules that could not be applied to the end.
    unchecked: list[Finding] = []
    # The name of each limit that was hit, such as "timeout".
    limits: list[str] = []
    # Lint sets `statement`, and audit sets `declarations`.
    statement: TaskStatement | None = None
    declarations: list[Declaration] = []

    def cut_short(self, rule: Rule, limit: str) -> None:
        self.limits.append(limit)
        self.unchecked.append(Finding(rule=rule, message=f"cut short by a limit ({limit})"))


class Reported(Verdict):
    """A verdict with a report. Here `passed` means that every rule was applied and found nothing."""

    report: LintReport

    @classmethod
    def of(cls, report: LintReport) -> "Reported":
        """Derives the verdict from a report.

        A limit that another run might not hit, such as a timeout, outranks the findings. That keeps the
        incomplete report out of the cache.
        """
        if passing := [reason for reason in report.limits if reason != HEARTBEATS]:
            return cls(name="limit", reason=passing[0], report=report)
        if report.findings:
            return cls(name="failed", reason="findings", report=report)
        if report.unchecked:
            return cls(name="limit", reason=HEARTBEATS, report=report)
        return cls(name="passed", reason=None, report=report)


@cache
def rules_sha256() -> str:
    """The hash of this package's source. A report is cached under it, so that new rules are applied."""
    return sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
