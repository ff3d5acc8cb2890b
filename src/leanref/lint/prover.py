"""Tries cheap proofs of a task within an item's time, and has the judge confirm those that compile."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from leanref.lean.engine import Engine, Text
from leanref.lean.grading import Grade
from leanref.lean.policy import Policy
from leanref.lean.replies import Reply
from leanref.lean.targets import Target, data_of
from leanref.lean.verdict import Stop, Verdict, over_limit
from leanref.lint.findings import HEARTBEATS, LintRule
from leanref.lint.open_task import PROBED, OpenTask
from leanref.syntax.header import name_parts

# A tenth of Lean's default limit for a proof.
_HEARTBEATS = 20_000
# Time limits, since some computations count no heartbeats: for a text with many attempts, and with one.
_SECONDS_TOGETHER, _SECONDS_ALONE = 120, 30
_PLAUSIBLE = "plausible (config := { randomSeed := some 0, numInst := 100, maxSize := 1000 })"
_SECONDS_OF_PLAUSIBLE = 10


@dataclass
class Attempt:
    proof: str
    compiled: bool = False
    # The limit that cut it short.
    limit: str | None = None
    # Lean's informational messages about the attempt.
    messages: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


class Suspect(BaseModel):
    """A suspicious part of a statement, as the driver's `Lint/Probe.lean` reports it."""

    rule: LintRule
    part: str
    values: list[tuple[str, str]]
    outcome: str
    is_likely_meant: bool = Field(alias="isLikelyMeant")


_SUSPECTS = TypeAdapter[list[Suspect] | None](list[Suspect] | None)


def limit_of(verdict: Verdict) -> str:
    """Why a variant of the task was cut short. An `error` is raised instead, and ends the item."""
    if verdict.name == "error":
        raise Stop(verdict)
    return verdict.reason or verdict.name


class Prover:
    def __init__(self, lean: Engine, target: Target, task: OpenTask, policy: Policy) -> None:
        self._lean, self._target, self.task, self._policy = lean, target, task, policy
        self._deadline = time.monotonic() + lean.limits.timeout

    def _engine_limited_to(self, seconds: float) -> Engine:
        limits = self._lean.limits
        if (left := self._deadline - time.monotonic()) <= 0:
            raise Stop(over_limit("timeout", limits))
        return replace(self._lean, limits=limits.model_copy(update={"timeout": min(seconds, left)}))

    def _text(self, source: str) -> Text:
        """Marks `source` as untrusted, like a submission, since a dataset may come from anyone."""
        workspace = self._lean.workspace
        return Text(source, self._target.unit(workspace), False, data_of(self._target, workspace))

    def elaborate(self, source: str, seconds: float = _SECONDS_TOGETHER) -> Reply:
        return self._engine_limited_to(seconds).elaborate(self._text(source))

    def probe(self, *, may_be_false: bool, hints: Sequence[tuple[str, str]] = ()) -> list[Suspect] | None:
        """Has the driver look for suspicious parts of the statement. Returns None if it cannot be read.

        `hints` are (variable, value) pairs to try first in the search for a counterexample.
        """
        permitted = list(map(name_parts, self._policy.permitted_axioms))
        question = {"suffix": PROBED, "permitted": permitted, "may_be_false": may_be_false, "hints": hints}
        reply = self._engine_limited_to(_SECONDS_TOGETHER).probe(self._text(self.task.stated()), **question)
        try:
            return _SUSPECTS.validate_json(b"".join(reply.frames))
        # The reply may be malformed, since the task's own code has run in the process that sent it.
        except ValidationError:
            return None

    def sample(self) -> Attempt | None:
        """Has Plausible test the statement on random values; None if the environment lacks it."""
        workspace, task = self._lean.workspace, self.task
        if not (workspace.environment and workspace.environment.has_build_of("Plausible")):
            return None
        try:
            if "Plausible" not in self._lean.loaded_by(
                task.source.header.modules, self._target.unit(workspace)
            ):
                self.task = task.importing(["Plausible"])
            return self._try_alone(_PLAUSIBLE, _HEARTBEATS, _SECONDS_OF_PLAUSIBLE)
        finally:
            self.task = task

    def _try_together(self, proofs: Sequence[str], heartbeats: int, seconds: float) -> list[Attempt]:
        text, places = self.task.attempts(proofs, heartbeats)
        reply, attempts = self.elaborate(text, seconds), []
        for proof, lines in zip(proofs, places, strict=True):
            said = [found for found in reply.diagnostics if found.line in lines]
            errors = [found.message for found in said if found.severity == "error"]
            limit = HEARTBEATS if any("maximum number of heartbeats" in error for error in errors) else None
            notes = [found.message for found in said if found.severity == "info"]
            attempts.append(Attempt(proof, not errors, limit, notes, errors))
        return attempts

    def _try_alone(self, proof: str, heartbeats: int, seconds: float) -> Attempt:
        try:
            return self._try_together([proof], heartbeats, seconds)[0]
        except Stop as stop:
            return Attempt(proof, limit=limit_of(stop.verdict))

    def attempt(self, proofs: Sequence[str]) -> list[Attempt]:
        """Tries all the proofs in one text, so that the context is elaborated only once.

        If that text is cut short, as by a limit, each proof is tried alone.
        """
        try:
            return self._try_together(
                proofs, _HEARTBEATS, min(_SECONDS_TOGETHER, self._lean.limits.timeout / 2)
            )
        except Stop as stop:
            limit_of(stop.verdict)
        return [self._try_alone(proof, _HEARTBEATS, _SECONDS_ALONE) for proof in proofs]

    def search(self, proof: str) -> Attempt:
        """Tries a search tactic with no limit on heartbeats.

        When `exact?` runs short of heartbeats, it gives up as if it had tried every lemma.
        """
        return self._try_alone(proof, 0, _SECONDS_TOGETHER)

    def confirm(self, attempt: Attempt) -> bool:
        """Whether the attempt would pass as a solver's proof. Other holes of the task may stay open."""
        grade = Grade(self._target, self.task.solution(attempt.proof), self._policy)
        try:
            verdict = grade.decide(self._engine_limited_to(_SECONDS_TOGETHER))
        except Stop as stop:
            verdict = stop.verdict
        if verdict.name == "limit" or verdict.reason == "crash":
            attempt.limit = verdict.reason
        others_are_open = verdict.reason == "sorry" and len(verdict.holes) > 1
        return verdict.name == "passed" or (others_are_open and verdict.holes[-1].verdict == "passed")
