"""What checking one text came to."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

Verdict = Literal["passed", "failed", "limit", "error"]


class Span(BaseModel):
    """Lines count from 1 and columns from 0, as in Lean."""

    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None


class Diagnostic(Span):
    severity: Literal["error", "warning", "info"] = "error"
    message: str
    # None for the text that was checked, whose place in the user's files only the job knows.
    file: str | None = None


class Sorry(Span):
    goal: str


@dataclass
class Checked:
    verdict: Verdict = "passed"
    reason: str | None = None
    axioms: list[str] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    sorries: list[Sorry] = field(default_factory=list)
    # What the verdict holds under. It is the same on every machine, and enters the result's hash.
    conditions: dict[str, Any] = field(default_factory=dict)
    # How it was reached.
    execution: dict[str, Any] = field(default_factory=dict)
    retry: bool = False


class Stop(Exception):
    """Ends a check that has not passed."""

    def __init__(self, verdict: Verdict, reason: str, *diagnostics: Diagnostic | str) -> None:
        self.verdict, self.reason = verdict, reason
        self.diagnostics = [
            Diagnostic(message=item) if isinstance(item, str) else item for item in diagnostics
        ]
