"""The task of judging an untrusted solution against a target's holes."""

from contextlib import suppress
from dataclasses import dataclass, replace

from leanref.lean.engine import Engine, Text
from leanref.lean.header import header_line, parse_header
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.lake import Unit
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Reply
from leanref.lean.tasks import CheckReference, Task, audited, declarations, require_compiled
from leanref.lean.verdict import Diagnostic, Stop, Verdict, not_passed

TARGET_FILE = "Target.lean"
_TARGETS_KEPT = 64
_VARIABLES_HINT = (
    "\nAn `example` with `sorry` takes only the `variable`s that its statement names; "
    "the target should state its hypotheses itself."
)


@dataclass(frozen=True)
class TargetFile:
    text: str
    # Where it lies in the project, if it does.
    path: str | None = None

    def unit(self, workspace: Workspace) -> Unit:
        return workspace.unit(self.path)


@dataclass(frozen=True)
class Grade(Task):
    # For a core the target is its reference, whose checked statement is the one hole.
    target: TargetFile | CheckReference
    solution: str
    permitted: tuple[str, ...] = ()
    allowed_imports: tuple[str, ...] = ()
    # Where the solution lies in the project, if it does.
    path: str | None = None

    def unit(self, workspace: Workspace) -> Unit:
        """Its own options, but the target's module, so that their private names agree."""
        unit = self.target.unit(workspace)
        return replace(unit, arguments=workspace.unit(self.path).arguments) if self.path else unit

    def decide(self, lean: Engine) -> Verdict:
        stated, unit = self._stated(lean), self.unit(lean.workspace)
        modules = self._judges_imports(lean)
        compiled = require_compiled(lean.elaborate(Text(self.solution, unit, False, self._data(lean))))
        inputs = declarations(compiled), stated.frames[0]
        audit = lean.judge(modules, unit, self.permitted, *inputs, holes=stated.holes)
        drops_variables = isinstance(self.target, TargetFile) and any(
            hole["hasVariables"] for hole in stated.holes
        )
        return audited(compiled, audit, mismatch_hint=_VARIABLES_HINT * drops_variables, whole_file=False)

    def _data(self, lean: Engine) -> tuple[str, ...]:
        """The data files that the task names. What only a reference's proof reads is no solver's to see."""
        text = self.target.text
        if isinstance(self.target, CheckReference):
            text = "\n".join(text.split("\n")[: self.target.source.target_line])
        return lean.workspace.project.data_named_in(text, self.target.unit(lean.workspace).path)

    def _stated(self, lean: Engine) -> Reply:
        """The target's declarations and holes, from processes that have seen nothing of any submission."""
        known = lean.workspace.targets.setdefault(lean.slot.cancel, {})
        if not (reply := known.get(self.target)):
            setup, target = lean.for_setup(), self.target
            reply = (
                _state_core(setup, target) if isinstance(target, CheckReference) else self._state_file(setup)
            )
            if len(known) >= _TARGETS_KEPT:
                known.clear()
            known[target] = reply
        assert isinstance(reply, Reply)
        return reply

    def _state_file(self, lean: Engine) -> Reply:
        # Whoever may send a submission may send a target too, so it is confined like one.
        text = Text(self.target.text, self.target.unit(lean.workspace), False, self._data(lean))
        try:
            reply = require_compiled(lean.elaborate(text, holes=True))
            if reply.holes and reply.frames:
                return reply
            causes = [Diagnostic(message="the target has no hole: no theorem or definition with a `sorry`")]
        except Stop as stop:
            causes = stop.verdict.errors
        placed = (cause.model_copy(update={"file": cause.file or TARGET_FILE}) for cause in causes)
        raise Stop(not_passed("error", "invalid-target", *placed))

    def _judges_imports(self, lean: Engine) -> list[str]:
        """The target's imports, so that a solution cannot drop one and redefine what it held; and any more
        that the solution has and may have."""
        modules = parse_header(self.target.text).modules
        unit, more = self.unit(lean.workspace), list[str]()
        for module in dict.fromkeys(parse_header(self.solution).modules):
            if module in ("Init", *modules) or module in lean.for_setup().loaded_by(modules, unit):
                continue
            if self._reaches_reference(lean, module):
                cause = "it reaches the module that holds the reference proof"
            elif module in self.allowed_imports or self._comes_with_an_allowed_import(lean, module):
                more.append(module)
                continue
            else:
                cause = "the target does not load it, and the catalog does not allow it"
            message = f"{module} may not be imported: {cause}"
            place = Diagnostic(message=message, line=header_line(self.solution), column=0)
            raise Stop(not_passed("failed", "compile-error", place))
        return [*modules, *more]

    def _reaches_reference(self, lean: Engine, module: str) -> bool:
        return self.target.unit(lean.workspace) in lean.workspace.layout.closure([module])

    def _comes_with_an_allowed_import(self, lean: Engine, module: str) -> bool:
        for allowed in (name for name in self.allowed_imports if not self._reaches_reference(lean, name)):
            with suppress(Stop, MissingEnvironment):  # What cannot be imported brings nothing.
                if module in lean.for_setup().loaded_by([allowed], self.unit(lean.workspace)):
                    return True
        return False


def _state_core(lean: Engine, reference: CheckReference) -> Reply:
    try:
        verdict, reply = reference.state(lean)
        if verdict.name == "passed":
            return reply
    except Stop as stop:
        verdict = stop.verdict
    # The details would show the reference proof to whoever sent the run.
    message = f"the core's own reference does not pass ({verdict.reason}); see `leanref check`"
    raise Stop(not_passed("error", "invalid-target", message))
