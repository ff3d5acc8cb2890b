"""What an item's process answered, and what that means for its verdict."""

import os
import signal
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from leanref.lean.verdict import Diagnostic, Sorry, Stop
from leanref.limits import KIB, Limits
from leanref.sandbox.driver import Ended

# The gravest first.
Reason = Literal["kernel", "missing-target", "statement-mismatch", "sorry", "axiom"]


class Finding(BaseModel):
    reason: Reason
    declaration: str
    message: str


class Reply(BaseModel):
    diagnostics: list[Diagnostic] = []
    sorries: list[Sorry] = []
    commands: int = 0
    warns_of_sorry: bool = False
    unfinished: tuple[str, int] | None = None
    # The line and column of each declaration that is written in the text.
    places: list[tuple[str, tuple[int, int]]] = []
    holes: list[dict[str, Any]] = []
    findings: list[Finding] = []
    # None unless the process audited something.
    axioms: list[str] | None = None
    constants: list[dict[str, Any] | None] = []
    output: str = ""
    fault: str | None = None
    frames: Sequence[bytes] = Field((), exclude=True)

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.severity == "error"]


def _limit(name: str, limits: Limits) -> Stop:
    messages = {
        "timeout": f"timed out after {limits.timeout:g} seconds",
        "memory": f"needed more than {limits.memory_mb} MiB of memory",
        "output": f"produced more than {limits.output_kb} KiB of output",
    }
    return Stop("limit", name, messages[name])


def _crash(ended: Ended) -> Stop:
    code = os.waitstatus_to_exitcode(ended.status)
    how = (
        f"was ended by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
    )
    message = f"Lean {how} before the check was finished\n{ended.output[:2000]}".strip()
    return Stop("failed", "crash" if code else "incomplete", message)


def read_reply(ended: Ended, limits: Limits) -> Reply:
    # The interpreter's account of a stack overflow is megabytes long, but is not the item's own output.
    if ended.limit == "output" and "deep recursion" in ended.output[:500]:
        raise Stop("failed", "crash", "Lean's stack overflowed in deep recursion")
    if ended.limit:
        raise _limit(ended.limit, limits)
    if ended.reply is None:
        raise _limit("memory", limits) if ended.status and "out of memory" in ended.output else _crash(ended)
    try:
        reply = Reply.model_validate({**ended.reply, "frames": ended.frames})
    except ValidationError:
        raise Stop("failed", "crash", "Lean's answer was not the driver's") from None
    if reply.fault is not None:
        raise Stop("failed", "crash", f"the check could not be finished: {reply.fault[:2000]}")
    texts = [
        *(diagnostic.message for diagnostic in reply.diagnostics),
        *(sorry.goal for sorry in reply.sorries),
    ]
    if sum(len(text.encode()) + 1 for text in texts) > limits.output_kb * KIB:
        raise _limit("output", limits)
    for diagnostic in reply.diagnostics:
        diagnostic.file = None
    for sorry in reply.sorries:
        sorry.goal = sorry.goal.strip()
    if ended.output.strip():
        reply.diagnostics.append(Diagnostic(severity="info", message=ended.output))
    return reply
