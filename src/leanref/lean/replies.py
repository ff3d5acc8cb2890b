"""What an item's process answered, or else whose fault it is that it did not."""

import os
import re
import signal
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from leanref.lean.verdict import Diagnostic, HoleAnswer, Proof, Sorry, Stop, not_passed, over_limit
from leanref.limits import KIB, Limits
from leanref.sandbox.base import Lost
from leanref.sandbox.driver import Ended

# The gravest first.
Reason = Literal[
    "invalid-target",
    "kernel",
    "missing-target",
    "statement-mismatch",
    "sorry",
    "axiom",
    "noncomputable",
    "wrong-answer",
    "test",
    "unconfirmed-answer",
]
# How Lean says that a built module cannot be loaded, which no text can be blamed for.
DAMAGED = re.compile(r"failed to (?:read|open) file '.*\.(?:olean|ir)|missing (?:IR )?data file for module")
# An item cannot send these signals (see confine.c), so one that ends it came from outside the sandbox.
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM)


class Crashed(Exception):
    """A process ended without an answer, and it is not yet known whether its input was the cause."""


class JudgeFinding(BaseModel):
    reason: Reason
    declaration: str
    message: str


class Hole(BaseModel):
    """A declaration of a target that a solution has to supply. `Holes.lean` explains the fields."""

    index: NonNegativeInt
    any_name: bool = Field(alias="anyName")
    has_variables: bool = Field(alias="hasVariables")
    line: NonNegativeInt
    takes: list[str] | None = None
    is_definition: bool = Field(alias="isDefinition")
    has_implicit: bool = Field(alias="hasImplicit")
    has_open_statement: bool = Field(alias="hasOpenStatement")
    is_noncomputable: bool = Field(False, alias="isNoncomputable")


class Meaning(BaseModel):
    """A statement or a definition, as `Statement.lean` has it."""

    name: str
    shown_as: str
    text: str | None
    # None for a declaration of the text itself.
    module: str | None
    line: int | None
    # The constructors of an inductive type, in order.
    constructors: list[str] = []


class Way(BaseModel):
    """How a declaration comes to rest on an axiom."""

    # A shortest chain of declarations from it to the axiom.
    through: list[str]
    # The project's declarations whose own text uses the axiom.
    entries: list[str]


class Surveyed(BaseModel):
    name: str
    kind: Literal["theorem", "definition", "axiom", "unsafe", "other"]
    line: int
    axioms: list[str]
    # How it comes to rest on each axiom that is not permitted.
    refused: dict[str, Way]


class Reply(BaseModel):
    """The driver's answer to any request. Each task fills in only some of the fields."""

    nonce: str = ""
    diagnostics: list[Diagnostic] = []
    sorries: list[Sorry] = []
    warns_of_sorry: bool = False
    # Whether Lean stopped at the text's first error.
    stopped_early: bool = False
    # Whether an example may have gone unseen.
    blind: bool = False
    # Why the rest of the text was not read, and from which line.
    unfinished: tuple[str, int] | None = None
    # The line and column of each declaration that is written in the text.
    places: list[tuple[str, tuple[int, int]]] = []
    holes: list[Hole] = []
    # The constants in whose place the text has Lean run other code.
    replaced: list[str] = []
    # Of a target: its tests, as ranges of bytes; the lines that are marked `noncomputable`, as ranges too;
    # and each variable that Lean bound by itself, with its line.
    tests: list[tuple[NonNegativeInt, NonNegativeInt]] = []
    noncomputable: list[tuple[int, int]] = []
    auto_bound: list[tuple[str, int]] = []
    findings: list[JudgeFinding] = []
    # None unless the process audited something.
    axioms: list[str] | None = None
    # The indices of the declarations that the audit covered.
    roots: list[NonNegativeInt] = []
    # Each hole's name, with the reasons of its findings.
    hole_findings: list[tuple[str, list[Reason]]] = []
    answers: list[HoleAnswer] = []
    answers_checked: bool = False
    disproved: bool = False
    # The indices of the axioms that would be permitted if their code were evaluated and gave `true`.
    claims: list[int] = []
    # Recursive definitions whose equations the judge could use: to compile them, and to compare the
    # target's and the solution's.
    code_lacks_equations: list[str] = []
    holes_lack_equations: tuple[list[str], list[str]] = ([], [])
    constants: list[dict[str, Any] | None] = []
    modules: list[str] = []
    # Each meaning comes with the size of its part of the reply's frame.
    meanings: list[tuple[Meaning, int]] = []
    surveyed: list[Surveyed] = []
    exported: list[str] = []
    exported_axioms: list[str] = []
    fault: str | None = None
    # What the text declared, as plain data; or nothing, if that cannot be written. From a judge, the answers
    # that it could not confirm.
    frames: Sequence[bytes] = Field((), exclude=True)
    # Set by the engine for a judge's reply, and never read from one.
    _proof: Proof | None = None

    @property
    def proof(self) -> Proof | None:
        return self._proof

    def is_about(self, modules: Sequence[str], path: str | None, declarations: bytes) -> None:
        self._proof = Proof(tuple(modules), path, declarations, tuple(self.roots))

    @property
    def holes_for_judge(self) -> list[dict[str, Any]]:
        return [hole.model_dump(by_alias=True) for hole in self.holes]

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


def read_reply(ended: Ended, limits: Limits) -> Reply:
    """Reads a process's answer, or raises why there is none. The item's own code could have written the
    answer, so nothing about it is taken for granted."""
    code = os.waitstatus_to_exitcode(ended.status)
    # The interpreter's account of a stack overflow is megabytes long, but is not the item's own output.
    if ended.limit == "output" and "deep recursion" in ended.output[:500]:
        raise Crashed("Lean's stack overflowed in deep recursion")
    if ended.limit:
        raise Stop(over_limit(ended.limit, limits))
    if -code in _FROM_OUTSIDE:
        raise Lost(f"the item's process was ended from outside, by signal {-code}")
    if code and "out of memory" in ended.output:
        raise Stop(over_limit("memory", limits))
    how = (
        f"was ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
    )
    ending = f"Lean {how} before the check was finished\n{ended.output[:2000]}".strip()
    if code:
        raise Crashed(ending)
    if not ended.frames:
        raise Stop(not_passed("failed", "incomplete", ending))
    try:
        reply = Reply.model_validate_json(ended.frames[0])  # It refuses a lone surrogate too.
    except ValidationError:
        reply = Reply()
    if reply.nonce != ended.nonce:
        raise Stop(not_passed("failed", "incomplete", f"{ending}\nIts answer was not the driver's."))
    reply.frames = ended.frames[1:]
    return reply


def with_output(reply: Reply, output: str, limits: Limits) -> Reply:
    """Adds what the process printed, and holds its messages to the limit on output."""
    texts = [*(found.message for found in reply.diagnostics), *(sorry.goal for sorry in reply.sorries)]
    if max(len(output.encode()), sum(len(text.encode()) + 1 for text in texts)) > limits.output_kb * KIB:
        raise Stop(over_limit("output", limits))
    for diagnostic in reply.diagnostics:
        diagnostic.file = None
    for sorry in reply.sorries:
        sorry.goal = sorry.goal.strip()
    if output.strip():
        reply.diagnostics.append(Diagnostic(severity="info", message=output))
    return reply
