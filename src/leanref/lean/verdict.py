"""The outcome of checking one text."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from leanref.limits import Limits

VerdictName = Literal["passed", "failed", "limit", "error"]
# The reason of a solution that is right in all else, but whose answer was neither confirmed nor refuted.
UNCONFIRMED = "unconfirmed-answer"
# The reason of a core that passed as a statement alone, since it has no proof yet.
OPEN_PROBLEM = "open-problem"
# The error of a task that a run did not answer. Stored results are recognised by these words.
NO_ANSWER = "there is no answer"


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


class HoleAnswer(BaseModel):
    """What filled a hole that asks for something other than a proof."""

    name: str
    value: str


class HoleVerdict(BaseModel):
    name: str
    verdict: VerdictName
    reason: str | None


class Definition(BaseModel):
    name: str
    text: str
    sha256: str


class Statement(BaseModel):
    """What a theorem states. Its hashes ignore comments, proofs, and the names of variables and theorems."""

    text: str
    sha256: str
    # The hash of the statement together with all the project's definitions that it reaches.
    whole_sha256: str = Field("", exclude=True)
    # The constructors of each inductive type among those. Their order matters, as to a derived `Ord`.
    constructors: list[list[str]] = Field([], exclude=True)
    # The hundred of those definitions that are nearest to the statement.
    definitions: list[Definition]


@dataclass(frozen=True)
class Proof:
    """What a judge was given, and which of it its audit covered."""

    modules: tuple[str, ...]
    # The file of the project whose options apply; None for a loose text.
    path: str | None
    declarations: bytes = field(repr=False)
    roots: tuple[int, ...]


class Verdict(BaseModel):
    """`failed` and `limit` are the text's doing, and `error` is not. Only `tasks.audited` gives `passed`."""

    model_config = ConfigDict(frozen=True)

    name: VerdictName
    reason: str | None
    axioms: list[str] = []
    diagnostics: list[Diagnostic] = []
    sorries: list[Sorry] = []
    holes: list[HoleVerdict] = []
    answers: list[HoleAnswer] = []
    # Whether the answers were compared with the true ones.
    answer_checked: bool = False
    # Names the answers together with their target, if the judge could not confirm them.
    answer_id: str | None = None
    # What a reference's source theorem states, if its module builds.
    statement: Statement | None = None
    # The hash of what a catalog's task means.
    meaning: str | None = None
    proof: Proof | None = Field(None, exclude=True)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


def not_passed(name: Literal["failed", "limit", "error"], reason: str, *causes: Diagnostic | str) -> Verdict:
    diagnostics = [Diagnostic(message=cause) if isinstance(cause, str) else cause for cause in causes]
    return Verdict(name=name, reason=reason, diagnostics=diagnostics)


def over_limit(name: str, limits: Limits) -> Verdict:
    messages = {
        "timeout": f"timed out after {limits.timeout:g} seconds",
        "memory": f"needed more than {limits.memory_mb} MiB of memory",
        "output": f"produced more than {limits.output_kb} KiB of output",
    }
    return not_passed("limit", name, messages[name])


class Stop(Exception):
    """Ends a task before its audit, with a verdict other than `passed`."""

    def __init__(self, verdict: Verdict) -> None:
        assert verdict.name != "passed"
        super().__init__(verdict)
        self.verdict = verdict
