"""Checking trusted text: a plain file, or a catalog's reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from leanref.lean.header import Header, Import, header_line, name_parts, parse_header
from leanref.lean.replies import Reason, Reply
from leanref.lean.session import Session
from leanref.lean.verdict import Checked, Diagnostic, Stop

_MAX_FINDINGS = 100
_VARIABLES_HINT = (
    '\nAn `example` takes other `variable`s than a theorem; try "named_target": true in the core.'
)


@dataclass(frozen=True)
class Source:
    """The theorem that a reference was extracted from."""

    module: str
    declaration: str
    # The line of the reference on which its own statement starts.
    target_line: int
    compare: bool = True


def axiom_list(permitted: Sequence[str]) -> list[list[str]]:
    return [name_parts(name) for name in permitted]


def require_compiled(session: Session, reply: Reply) -> None:
    session.checked.diagnostics += reply.diagnostics
    session.checked.sorries += reply.sorries
    if reply.errors:
        raise Stop("failed", "compile-error")
    if reply.unfinished:
        message, line = reply.unfinished
        raise Stop("failed", "incomplete", Diagnostic(message=message, line=line, column=0))


def require_sound(session: Session, audit: Reply, compiled: Reply) -> None:
    """Passes only if an audit took place and found nothing."""
    if audit.axioms is None:
        raise Stop("failed", "crash", "no audit took place")
    session.checked.axioms = sorted(audit.axioms)
    places = dict(compiled.places)
    findings = sorted(audit.findings, key=lambda finding: get_args(Reason).index(finding.reason))
    # What Lean generated only repeats the findings of the declaration that it belongs to.
    shown = [finding for finding in findings if finding.declaration in places]
    if findings and not (shown and shown[0].reason == findings[0].reason):
        shown.insert(0, findings[0])
    diagnostics = []
    for finding in shown[:_MAX_FINDINGS]:
        line, column = places.get(finding.declaration, (None, None))
        diagnostics.append(Diagnostic(message=finding.message, line=line, column=column))
    if findings:
        raise Stop("failed", findings[0].reason, *diagnostics)


def require_no_sorry_warning(compiled: Reply) -> None:
    if compiled.warns_of_sorry:
        raise Stop("failed", "sorry", "Lean warns of a `sorry` that is in no declaration")


def judge(
    session: Session,
    modules: Sequence[str],
    module: str,
    compiled: Reply,
    request: Mapping[str, Any],
    *more: bytes,
    mismatch_hint: str = "",
) -> None:
    """Hands what a text declared to a process that has run none of it.

    The judge imports as an ordinary file does: `module` would hide the imported proofs from it, and
    `prelude` would let the text redefine what the kernel relies on.
    """
    if len(compiled.frames) != 1:
        raise Stop("failed", "kernel", *(finding.message for finding in compiled.findings[:1]))
    header = Header(tuple(Import(name) for name in modules))
    options = session.workspace.options_of(module)
    audit = session.run(header, options, {"task": "judge", **request}, [compiled.frames[0], *more])
    try:
        require_sound(session, audit, compiled)
    except Stop as stop:
        if stop.reason == "statement-mismatch":
            stop.diagnostics[0].message += mismatch_hint
        raise


def check_file(session: Session, text: str, module: str, permitted: Sequence[str]) -> None:
    header, axioms = parse_header(text), axiom_list(permitted)
    apart = header.is_module or header.prelude
    reply = session.elaborate("declare" if apart else "check", text, module, permitted=axioms)
    require_compiled(session, reply)
    if not reply.commands:
        raise Stop(
            "failed", "incomplete", Diagnostic(message="the file has nothing to check", line=1, column=0)
        )
    if apart:
        judge(session, header.modules, module, reply, {"permitted": axioms, "trusted": True})
    else:
        require_sound(session, reply, reply)
    require_no_sorry_warning(reply)


def check_reference(session: Session, text: str, source: Source, permitted: Sequence[str]) -> Reply:
    """Returns what the reference declared, with its statement as the one hole."""
    workspace, header = session.workspace, parse_header(text)
    if source.module in workspace.project.closure(header.modules):
        message = f"the reference's imports reach {source.module}, which holds its own source theorem"
        raise Stop("failed", "extraction", Diagnostic(message=message, line=header_line(text), column=0))
    reply = session.elaborate("declare", text, source.module, holes=True, target_line=source.target_line)
    require_compiled(session, reply)
    _judge_against_source(session, header, reply, source, permitted)
    require_no_sorry_warning(reply)
    return reply


def check_task(session: Session, task: str, source: Source) -> None:
    """Where a reference has text that its task lacks, the task must state the source's theorem too."""
    aside = replace(session, checked=Checked())
    try:
        reply = aside.elaborate(
            "declare", f"{task}  sorry\n", source.module, holes=True, target_line=task.count("\n") + 1
        )
        require_compiled(aside, reply)
        _judge_against_source(aside, parse_header(task), reply, source, [])
    except Stop as stop:
        if stop.reason not in ("sorry", "axiom"):
            causes = [
                found.message
                for found in (*aside.checked.diagnostics, *stop.diagnostics)
                if found.severity == "error"
            ]
            message = f"its task lacks the reference-only text, and so: {causes[0]}"
            raise Stop(stop.verdict, stop.reason, message) from None


def _judge_against_source(
    session: Session, header: Header, reply: Reply, source: Source, permitted: Sequence[str]
) -> None:
    if reply.frames and not reply.holes:
        raise Stop("failed", "missing-target", "the reference's last command declares nothing")
    request: dict[str, Any] = {"permitted": axiom_list(permitted), "trusted": True}
    parts = []
    if source.compare and reply.holes:
        session.build([source.module])
        request["source"] = [reply.holes[0]["index"], name_parts(source.declaration)]
        parts = [path.read_bytes() for path in session.workspace.built_files(source.module)[:3]]
    hint = _VARIABLES_HINT if reply.holes and reply.holes[0]["hasVariables"] else ""
    judge(session, header.modules, source.module, reply, request, *parts, mismatch_hint=hint)
