"""A target's declarations and holes, from processes that have seen nothing of any submission."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from leanref.lean.engine import Engine, Text
from leanref.lean.holes import traps, with_open_answers, without_waiting_tests
from leanref.lean.project.lake import Unit
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Reply
from leanref.lean.tasks import CheckReference, require_compiled
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.limits import KIB

TARGET_FILE = "Target.lean"
# A job's attempts at one task come together, so a few targets are enough to keep.
_KEPT = 64
_LARGEST_KEPT = 512 * KIB


@dataclass(frozen=True)
class TargetFile:
    text: str
    # Where it lies in the project, if it does.
    path: str | None = None

    def unit(self, workspace: Workspace) -> Unit:
        return workspace.unit(self.path)


# For a core the target is its reference, whose checked statement is the one hole.
Target = TargetFile | CheckReference


@dataclass(frozen=True)
class Stated:
    reply: Reply
    # The text that compiled, and the commands that were left out of it since they need a hole filled.
    text: str = ""
    tests: Sequence[str] = ()
    warnings: Sequence[Diagnostic] = ()


def data_of(target: Target, workspace: Workspace) -> tuple[str, ...]:
    """The data files that the task names. What only a reference's proof reads is no solver's to see."""
    text = target.text
    if isinstance(target, CheckReference):
        text = "\n".join(text.split("\n")[: target.source.target_line])
    return workspace.project.data_named_in(text, target.unit(workspace).path)


def state(target: Target, lean: Engine, *, precedes_solution: bool = False) -> Stated:
    known, key = lean.workspace.targets, (lean.job, target)
    if not isinstance(stated := known.get(key), Stated):
        if isinstance(target, CheckReference):
            stated = _state_core(target, lean.for_setup())
        else:
            # Whoever may send a submission may send a target too, so it is confined like one.
            source, unit = with_open_answers(target.text), target.unit(lean.workspace)
            text = Text(source, unit, False, data_of(target, lean.workspace), precedes_solution)
            stated = _state_file(text, lean.for_setup())
        if len(known) >= _KEPT:
            known.clear()
        if lean.job and len(stated.reply.frames[0]) + len(target.text) <= _LARGEST_KEPT:
            known[key] = stated
    return stated


def _in_target(found: Diagnostic) -> Diagnostic:
    return found.model_copy(update={"file": found.file or TARGET_FILE})


def invalid_target(*causes: Diagnostic) -> Stop:
    return Stop(not_passed("error", "invalid-target", *map(_in_target, causes)))


def _state_file(text: Text, lean: Engine) -> Stated:
    try:
        reply = lean.elaborate(text, holes=True)
        source, tests = (
            without_waiting_tests(text.source, reply.errors) if reply.errors else (text.source, [])
        )
        reply = require_compiled(lean.elaborate(replace(text, source=source), holes=True) if tests else reply)
    except Stop as stop:
        raise invalid_target(*stop.verdict.errors) from None
    if not (reply.holes and reply.frames):
        raise invalid_target(
            Diagnostic(message="the target has no hole: no theorem or definition with a `sorry`")
        )
    return Stated(reply, source, tests, list(map(_in_target, traps(source, reply.holes))))


def _state_core(reference: CheckReference, lean: Engine) -> Stated:
    try:
        verdict, reply = reference.state(lean)
        if verdict.name == "passed":
            return Stated(reply)
    except Stop as stop:
        verdict = stop.verdict
    # The details would show the reference proof to whoever sent the run.
    message = f"the core's own reference does not pass ({verdict.reason}); see `leanref check`"
    raise Stop(not_passed("error", "invalid-target", message))


def state_true_answer(target: TargetFile, answer: str, lean: Engine) -> bytes:
    """The declarations of the target with its answers filled in. No submission ever shares this process."""
    with suppress(Stop):  # Lean's messages would show the answer.
        text = Text(answer, target.unit(lean.workspace), False, data_of(target, lean.workspace))
        if frames := require_compiled(lean.for_setup().elaborate(text)).frames:
            return frames[0]
    raise invalid_target(Diagnostic(message="the file with the true answer does not compile"))
