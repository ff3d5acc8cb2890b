"""Judging untrusted text: a submission against a target's holes, or a snippet by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from leanref.lean.checks import (
    Source,
    axiom_list,
    check_reference,
    judge,
    require_compiled,
    require_no_sorry_warning,
)
from leanref.lean.header import header_line, parse_header
from leanref.lean.replies import Reply
from leanref.lean.session import Session
from leanref.lean.verdict import Checked, Diagnostic, Stop

TARGET_FILE = "Target.lean"
_TARGETS_KEPT = 64
_VARIABLES_HINT = (
    "\nAn `example` with `sorry` takes only the `variable`s that its statement names; "
    "the target should state its hypotheses itself."
)


@dataclass(frozen=True)
class Target:
    text: str
    # Both texts are compiled as this module, so that their private names agree.
    module: str
    permitted: tuple[str, ...]
    allowed_imports: tuple[str, ...] = ()
    # For a core: `text` is then its reference, whose checked statement is the one hole.
    source: Source | None = None


def _state_file(session: Session, target: Target) -> Reply:
    # Whoever may send a submission may send a target too, so it is confined like one.
    reply = session.elaborate("declare", target.text, target.module, untrusted=True, holes=True)
    require_compiled(session, reply)
    if not (reply.holes and reply.frames):
        raise Stop(
            "failed", "missing-target", "the target has no hole: no theorem or definition with a `sorry`"
        )
    return reply


def _state(session: Session, target: Target) -> Reply:
    """The target's declarations and holes, from processes that have seen nothing of any submission."""
    known = session.workspace.targets.setdefault(session.lease.cancel, {})
    if reply := known.get(target):
        return reply
    aside = replace(session, checked=Checked(), limits=session.setup_limits)
    try:
        if target.source:
            reply = check_reference(aside, target.text, target.source, target.permitted)
        else:
            reply = _state_file(aside, target)
    except Stop as stop:
        if target.source:
            # The details would show the reference proof to whoever sent the run.
            message = f"the core's own reference does not pass ({stop.reason}); see `leanref check`"
            raise Stop("error", "invalid-target", message) from None
        causes = [
            found for found in (*aside.checked.diagnostics, *stop.diagnostics) if found.severity == "error"
        ]
        placed = (found.model_copy(update={"file": found.file or TARGET_FILE}) for found in causes)
        raise Stop("error", "invalid-target", *placed) from None
    if len(known) >= _TARGETS_KEPT:
        known.clear()
    known[target] = reply
    return reply


def _require_allowed_imports(session: Session, target: Target, solution: str) -> None:
    allowed = {"Init", *parse_header(target.text).modules, *target.allowed_imports}
    for module in parse_header(solution).modules:
        if module not in allowed:
            cause = "it is not among the target's imports, nor allowed by the catalog"
        elif target.source and target.source.module in session.workspace.project.closure([module]):
            cause = "it reaches the module that holds the reference proof"
        else:
            continue
        message = f"{module} may not be imported: {cause}"
        raise Stop(
            "failed", "compile-error", Diagnostic(message=message, line=header_line(solution), column=0)
        )


def grade(session: Session, target: Target, solution: str) -> None:
    stated = _state(session, target)
    _require_allowed_imports(session, target, solution)
    reply = session.elaborate("declare", solution, target.module, untrusted=True)
    require_compiled(session, reply)
    # With the target's imports too: a solution must not drop one and redefine what it held.
    modules = list(dict.fromkeys([*parse_header(target.text).modules, *parse_header(solution).modules]))
    request = {"permitted": axiom_list(target.permitted), "holes": stated.holes}
    takes_variables = not target.source and any(hole["hasVariables"] for hole in stated.holes)
    hint = _VARIABLES_HINT if takes_variables else ""
    judge(session, modules, target.module, reply, request, stated.frames[0], mismatch_hint=hint)


def check_snippet(session: Session, text: str, module: str, permitted: Sequence[str]) -> None:
    """With no target, passing means only that it compiles and that whatever it declares is sound."""
    reply = session.elaborate("declare", text, module, untrusted=True, sorries=True)
    require_compiled(session, reply)
    request = {"permitted": axiom_list(permitted), "trusted": False}
    judge(session, parse_header(text).modules, module, reply, request)
    require_no_sorry_warning(reply)
