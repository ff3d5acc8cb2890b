"""A target's declarations and holes, from processes that have seen nothing of any submission."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leanref.lean.engine import Engine, Text
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Reply
from leanref.lean.sections import traps
from leanref.lean.tasks import CheckReference, require_compiled
from leanref.lean.verdict import Diagnostic, Stop, Verdict, not_passed
from leanref.limits import KIB
from leanref.syntax.lexer import blank, replace_in_code

TARGET_FILE = "Target.lean"
# A job's attempts at one task come together, so a few targets are enough to keep.
_KEPT = 64
_LARGEST_KEPT = 512 * KIB
# formal-conjectures takes exactly these words to mean `True`, where a proposition is asked for.
_OPEN_ANSWER = re.compile(r"\banswer\( *sorry *\)")
_OPEN_STATEMENT = """a `sorry` here is a statement of a `do` block, and more of the block follows it.
Statements in its place would change how Lean translates the rest, so the rest could not be held fixed.
Leave a value open instead:
  total := sorry              for one variable
  (total, count) := sorry     for several
  total ← step total x        for an action, with `def step … := sorry` above
or make all the rest of the block the `sorry`."""


@dataclass(frozen=True)
class TargetFile:
    text: str
    # Where it lies in the project, if it does.
    path: str | None = None
    # Whether the target is invalid if Lean auto-binds a variable of a statement that is not clearly meant.
    binds_all_variables: bool = False

    def unit(self, workspace: Workspace) -> CompiledFile:
        return workspace.unit(self.path)


# For a core the target is its reference, whose checked statement is the one hole.
Target = TargetFile | CheckReference


@dataclass(frozen=True)
class StatedTarget:
    reply: Reply
    # The text with its tests, and the byte at which each starts. They cannot run until the holes are filled.
    text: Text | None = None
    tests: Sequence[int] = ()
    warnings: Sequence[Diagnostic] = ()
    # The hash of what a catalog's task means.
    meaning: str | None = None


def data_of(target: Target, workspace: Workspace) -> tuple[str, ...]:
    """The data files that the task names. A solver may not see those that only the reference proof reads."""
    text = target.text
    if isinstance(target, CheckReference):
        text = "\n".join(text.split("\n")[: target.source.target_line])
    return workspace.project.data_named_in(text, target.unit(workspace).path)


def state(target: Target, lean: Engine, *, precedes_solution: bool = False) -> StatedTarget:
    known, key = lean.workspace.targets, (lean.job, target)
    if not isinstance(stated := known.get(key), StatedTarget):
        if isinstance(target, CheckReference):
            stated = _state_core(target, lean.for_setup())
        else:
            stated = _state_file(target, lean.for_setup(), precedes_solution)
        if len(known) >= _KEPT:
            known.clear()
        if lean.job and len(stated.reply.frames[0]) + len(target.text) <= _LARGEST_KEPT:
            known[key] = stated
    return stated


def _in_target(found: Diagnostic) -> Diagnostic:
    return found.model_copy(update={"file": found.file or TARGET_FILE})


def invalid_target(*causes: Diagnostic) -> Stop:
    return Stop(not_passed("error", "invalid-target", *map(_in_target, causes)))


def _limit_of_target(verdict: Verdict, what: str) -> Stop | None:
    """The error for a target that ran into a limit. It may be valid all the same, and so may a solution."""
    if verdict.name != "limit":
        return None
    message = f"{what} itself {verdict.errors[0].message}; raise that limit"
    return Stop(not_passed("error", "target-limit", _in_target(Diagnostic(message=message))))


def _text_of(target: TargetFile, source: str, lean: Engine) -> Text:
    # Whoever may send a submission may send a target too, so it is confined like one.
    return Text(source, target.unit(lean.workspace), False, data_of(target, lean.workspace))


def _compile_without_tests(text: Text, lean: Engine) -> tuple[Reply, Reply | None]:
    """What the text declares, and the reply of `read_target` if it was needed. A target's tests fail until
    its holes are filled, so they are blanked out."""
    reply = lean.elaborate(text, holes=True)
    if not any("sorry" in found.message for found in reply.errors):
        return require_compiled(reply), None
    reading, source, parts, position = lean.read_target(text), text.source.encode(), list[str](), 0
    for start, end in reading.tests:
        parts += (
            source[position:start].decode(errors="replace"),
            blank(source[start:end].decode(errors="replace")),
        )
        position = end
    if reading.tests:
        rest = source[position:].decode(errors="replace")
        reply = lean.elaborate(replace(text, source="".join(parts) + rest), holes=True)
    return require_compiled(reply), reading


def _state_file(target: TargetFile, lean: Engine, precedes_solution: bool) -> StatedTarget:
    text = _text_of(target, replace_in_code(_OPEN_ANSWER, "answer((sorry))", target.text), lean)
    try:
        reply, reading = _compile_without_tests(replace(text, precedes_solution=precedes_solution), lean)
        # Reading the text costs a second elaboration, so it is done only where it can tell something.
        may_be_marked = "noncomputable" in text.source and any(hole.is_definition for hole in reply.holes)
        may_be_bound = target.binds_all_variables and any(hole.has_implicit for hole in reply.holes)
        reading = reading or (lean.read_target(text) if may_be_marked or may_be_bound else Reply())
    except Stop as stop:
        raise _limit_of_target(stop.verdict, "the target") or invalid_target(*stop.verdict.errors) from None
    if not (reply.holes and reply.frames):
        raise invalid_target(
            Diagnostic(message="the target has no hole: no theorem or definition with a `sorry`")
        )
    flaws = [
        Diagnostic(message=_OPEN_STATEMENT, line=hole.line, column=0)
        for hole in reply.holes
        if hole.has_open_statement
    ]
    for name, line in reading.auto_bound if target.binds_all_variables else ():
        message = (
            f"nothing binds `{name}`, so Lean would state this for every `{name}`. If that is meant, "
            f"write `{{{name}}}` among its variables; if not, it is misspelt or outside its binder"
        )
        flaws.append(Diagnostic(message=message, line=line, column=0))
    if flaws:
        raise invalid_target(*flaws)
    for hole in reply.holes:
        hole.is_noncomputable = any(first <= hole.line <= last for first, last in reading.noncomputable)
    warnings = list(map(_in_target, traps(text.source, reply.holes)))
    return StatedTarget(reply, text, [start for start, _ in reading.tests], warnings)


def _state_core(reference: CheckReference, lean: Engine) -> StatedTarget:
    try:
        verdict, reply = reference.state(lean)
        if verdict.name == "passed":
            return StatedTarget(reply, meaning=verdict.meaning)
    except Stop as stop:
        verdict = stop.verdict
    # The details would show the reference proof to whoever sent the run.
    message = f"the core's own reference does not pass ({verdict.reason}); see `leanref check`"
    reason = "target-limit" if verdict.name == "limit" else "invalid-target"
    refused = not_passed("error", reason, message)
    if verdict.meaning and reference.source.meaning not in (None, verdict.meaning):
        # These two fields let the job name the definition that has changed since the export.
        refused = refused.model_copy(update={"meaning": verdict.meaning, "statement": verdict.statement})
    raise Stop(refused)


def state_true_answer(target: TargetFile, answer: str, lean: Engine) -> bytes:
    """The declarations of the target with its answers filled in. No submission ever shares this process."""
    try:
        if frames := _compile_without_tests(_text_of(target, answer, lean), lean.for_setup())[0].frames:
            return frames[0]
        place = ""
    except Stop as stop:
        if limit := _limit_of_target(stop.verdict, "the file with the true answer"):
            raise limit from None
        # Lean's own message would show the answer.
        place = next((f", on line {found.line}" for found in stop.verdict.errors if found.line), "")
    raise invalid_target(Diagnostic(message=f"the file with the true answer does not compile{place}"))
