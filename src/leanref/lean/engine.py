"""What a task may ask of Lean: to elaborate a text, to judge what it declared, to describe the imports.

An engine serves one item. Every answer comes from a confined process.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from leanref.errors import Fault
from leanref.lean.examples import ADDED_LINES, in_original_lines, with_named_examples
from leanref.lean.project.builds import BuiltFile
from leanref.lean.project.lake import CompiledFile
from leanref.lean.project.workspace import Workspace
from leanref.lean.replies import Crashed, Reply, Surveyed
from leanref.lean.verdict import Proof, Stop, not_passed
from leanref.limits import Limits
from leanref.sandbox.driver import Ended
from leanref.sandbox.pool import Slot
from leanref.syntax.header import Header, Import, name_parts, parse_header

# Where, in scratch, a text finds the project's files that it may read.
PROJECT = "/tmp/project"
# The tasks that run code of a target or a solution, though the engine compiles no text for them.
_RUNS_CODE = ("evaluate", "read", "test", "include", "probe")
_VARIABLE = re.compile(r"(?<![\w.'])variable\s")
# The files of a built module that importing it reads.
BUILT_ENDINGS = ("olean", "olean.server", "olean.private", "ir", "ir.sig")


@dataclass(frozen=True)
class Built:
    """A solution's own module. Its files may be hostile, so only an untrusted call is given them."""

    imports: Sequence[str]
    # By their endings.
    files: Mapping[str, bytes] = field(repr=False)


@dataclass(frozen=True)
class Text:
    source: str
    # The file of the project that it is compiled as.
    unit: CompiledFile
    trusted: bool
    # The paths of the project's data files that it may read.
    data: tuple[str, ...] = ()
    # Whether this is a target that its solution may see, so that one process can elaborate both in turn.
    precedes_solution: bool = False
    # The solution's own modules that it reaches, by name. Only the plain engine can load them.
    own_modules: Mapping[str, Built] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    """One process's work: a request about a text, or about `inputs`."""

    header: Header
    unit: CompiledFile
    request: Mapping[str, Any]
    text: Text | None = None
    inputs: Sequence[bytes] = ()
    # A target that the driver itself runs, command by command.
    stepped: Text | None = None
    own_modules: Mapping[str, Built] = field(default_factory=dict)

    @property
    def task(self) -> str:
        return str(self.request["task"])

    @property
    def untrusted(self) -> bool:
        return self.task in _RUNS_CODE or (self.text is not None and not self.text.trusted)

    @property
    def data(self) -> tuple[str, ...]:
        return text.data if (text := self.text or self.stepped) else ()

    @property
    def whole_request(self) -> dict[str, Any]:
        """The request, with the module, path and data files of the call's text if it has one."""
        if not (self.text or self.stepped):
            return dict(self.request)
        unit = self.unit
        place = {"module": name_parts(unit.module), "package": unit.package, "file": f"{PROJECT}/{unit.path}"}
        steps = {"text": self.stepped.source, "options": options_of(unit)} if self.stepped else {}
        return {**self.request, **place, **steps, "folder": PROJECT, "data": self.data}

    def emptied(self) -> "Call":
        """The same call with an empty input. If that crashes too, the input was not the cause."""
        if self.own_modules:
            imports = tuple(one for one in self.header.imports if one.module not in self.own_modules)
            return replace(self, header=replace(self.header, imports=imports), own_modules={}).emptied()
        if self.text:
            return replace(self, text=replace(self.text, source=str(self.header)))
        if self.stepped and not self.inputs:
            return replace(self, stepped=replace(self.stepped, source=""))
        return replace(self, inputs=[b"", *self.inputs[1:]])


def options_of(unit: CompiledFile) -> list[tuple[list[str], str]]:
    """The file's Lean options, in the form that the driver reads."""
    return [(name_parts(name), value) for name, value in sorted(unit.options.items())]


@dataclass
class ResourceUsage:
    seconds: float = 0
    cpu_seconds: float = 0
    peak_memory_mb: int = 0
    built: list[str] = field(default_factory=list)
    # Whether Lean stopped at a submission's first error.
    stopped_early: bool = False


@dataclass
class Engine(ABC):
    name: ClassVar[str]
    # Whether the engine sees a text's examples without the macro from examples.py.
    sees_examples: ClassVar[bool]

    workspace: Workspace
    slot: Slot
    limits: Limits
    # For work that is the catalog's and not the item's: building modules, and stating a target.
    setup_limits: Limits
    # All the modules that the item's job imports. Lake builds them together.
    job_modules: Callable[[], Iterable[str]] = tuple
    # Identifies the item's job. Items of one job may share a process; with None, no process is shared.
    job: str | None = None
    # Whether a passing proof will be exported. It then has to go to a judge, whose input is exported.
    exports: bool = False
    # Whether a submission's later errors may go unreported. The plain engine reports them anyway.
    stop_at_first_error: bool = False
    usage: ResourceUsage = field(default_factory=ResourceUsage)

    @abstractmethod
    def _run(self, call: Call) -> Reply:
        """Raises `Stop` for a limit or a header that Lean refuses, and `Crashed` if there is no answer."""

    def for_setup(self) -> Self:
        return replace(self, limits=self.setup_limits, usage=ResourceUsage(built=self.usage.built))

    def built(
        self, modules: Iterable[str], unit: CompiledFile | None = None
    ) -> dict[str, Mapping[str, BuiltFile]]:
        """The files of the project's own modules that these reach, by their endings."""
        own = self.workspace.modules
        files, compiled = own.build(modules, unit, self.job_modules, self.setup_limits, self.slot.cancel)
        self.usage.built += compiled
        return files

    def parts_of(self, unit: CompiledFile) -> list[bytes]:
        """The contents of a built module's `.olean` files."""
        built = self.built([unit.module])[unit.module]
        return [built[end].read() for end in ("olean", "olean.server", "olean.private") if end in built]

    def _count(self, ended: Ended) -> Ended:
        self.usage.seconds += ended.seconds
        self.usage.cpu_seconds += ended.cpu_seconds
        self.usage.peak_memory_mb = max(self.usage.peak_memory_mb, ended.peak_memory_mb)
        return ended

    def _answer(self, call: Call) -> Reply:
        try:
            reply = self._run(call)
        except Stop as stop:
            ran_code = call.text is not None or call.untrusted
            if stop.verdict.reason == "incomplete" and not ran_code:
                raise Fault(f"the judge gave no answer: {stop.verdict.errors[0].message}") from None
            raise
        if reply.fault is None:
            return reply
        message = f"the check could not be finished: {reply.fault[:2000]}"
        # Untrusted code can forge a fault.
        raise Crashed(message) if call.untrusted else Fault(message)

    def _ask(self, call: Call) -> Reply:
        """A crash is the input's fault only if it repeats, and does not happen without that input."""
        self.workspace.lake.require_libraries(call.header.modules)
        for _ in range(2):
            try:
                return self._answer(call)
            except Crashed as crash:
                cause = str(crash)
        try:
            self._answer(call.emptied())
        except (Crashed, Stop):
            self.slot.discard()
            raise Fault(f"Lean fails here whatever it is given: {cause}") from None
        raise Stop(not_passed("failed", "crash", cause))

    def _compile(self, text: Text, request: dict[str, Any]) -> Reply:
        header = parse_header(text.source)
        if self.sees_examples and not (reply := self._ask(Call(header, text.unit, request, text))).blind:
            return reply
        if line := request.get("target_line"):
            request = {**request, "target_line": line + ADDED_LINES}
        named = replace(text, source=with_named_examples(text.source))
        call = Call(header, text.unit, request, named, own_modules=text.own_modules)
        return in_original_lines(self._ask(call), text.source)

    def elaborate(
        self,
        text: Text,
        *,
        holes: bool = False,
        target_line: int | None = None,
        sorries: bool = False,
        code: bool = False,
        may_stop: bool = False,
    ) -> Reply:
        """What a text declares, as plain data. With `target_line`, its one hole is the declaration there.
        `code` asks also for what the kernel does not see of its code. `may_stop` asks only for the
        first error."""
        request = {"task": "declare", "holes": holes, "target_line": target_line, "sorries": sorries}
        has_variables = bool(_VARIABLE.search(text.source))
        return self._compile(
            text, request | {"code": code, "has_variables": has_variables, "stop_at_first_error": may_stop}
        )

    def build(self, text: Text) -> tuple[Reply, Built]:
        """Compiles one of a solution's own modules."""
        header, request = parse_header(text.source), {"task": "build", "endings": BUILT_ENDINGS}
        reply = self._ask(Call(header, text.unit, request, text, own_modules=text.own_modules))
        files = {end: data for end, data in zip(BUILT_ENDINGS, reply.frames, strict=False) if data}
        return reply, Built(header.modules, files)

    def read_target(self, target: Text) -> Reply:
        """What a target's text says beyond its kernel terms: its tests, and how its holes are written."""
        modules = parse_header(target.source).modules
        return self._inspect(modules, target.unit, {"task": "read"}, stepped=target)

    def probe(self, task: Text, **question: Any) -> Reply:
        """Lints a task's statement. The reply's one frame lists what looks suspect."""
        modules = parse_header(task.source).modules
        request = {"task": "probe", **question, **self._editable_modules(modules)}
        return self._inspect(modules, task.unit, request, stepped=task)

    def run_tests(
        self, modules: Sequence[str], target: Text, permitted: Sequence[str], *inputs: bytes, **question: Any
    ) -> Reply:
        """Runs a target's tests on the first input, a solution's declarations that a judge has replayed."""
        request = {"task": "test", "permitted": list(map(name_parts, permitted)), **question}
        return self._inspect(modules, target.unit, request, *inputs, stepped=target)

    def include(self, text: Text, own_modules: Sequence[str], declarations: bytes) -> Reply:
        """Puts before a text's declarations all that they use from these imported modules."""
        request = {"task": "include", "modules": list(map(name_parts, own_modules))}
        header = Header(tuple(map(Import, parse_header(text.source).modules)))
        return self._ask(Call(header, text.unit, request, None, [declarations], own_modules=text.own_modules))

    def evaluate(
        self,
        modules: Iterable[str],
        unit: CompiledFile,
        permitted: Sequence[str],
        declarations: bytes,
        claims: Sequence[int],
    ) -> Reply:
        """Compiles declarations that a judge has replayed, and runs the code of these claims among them."""
        request = {"task": "evaluate", "permitted": list(map(name_parts, permitted)), "claims": claims}
        return self._inspect(modules, unit, request, declarations)

    def elaborate_and_audit(self, text: Text, permitted: Sequence[str]) -> Reply:
        """Elaborates and audits a trusted text in one process, which saves starting a judge."""
        assert text.trusted
        return self._compile(text, {"task": "check", "permitted": list(map(name_parts, permitted))})

    def _inspect(
        self,
        modules: Iterable[str],
        unit: CompiledFile,
        request: Mapping[str, Any],
        *inputs: bytes,
        stepped: Text | None = None,
    ) -> Reply:
        # The header is that of an ordinary file. `module` would hide the imported proofs, and `prelude`
        # would let a text redefine what the kernel relies on.
        return self._ask(Call(Header(tuple(map(Import, modules))), unit, request, None, inputs, stepped))

    def judge(
        self,
        modules: Sequence[str],
        unit: CompiledFile,
        permitted: Sequence[str],
        *inputs: bytes,
        **question: Any,
    ) -> Reply:
        """Audits the first input, a text's declarations, in a process that has run none of that text."""
        request = {"task": "judge", "permitted": list(map(name_parts, permitted)), **question}
        reply = self._inspect(modules, unit, request, *inputs)
        reply.is_about(modules, unit.path, inputs[0])
        return reply

    def export(self, proof: Proof) -> Reply:
        """Exports a proof and all that it depends on, as the reply's one frame, from its judge's input."""
        request = {"task": "export", "roots": proof.roots}
        return self._inspect(proof.modules, self.workspace.unit(proof.path), request, proof.declarations)

    def describe(self, modules: Iterable[str], names: Sequence[str]) -> list[dict[str, Any] | None]:
        request = {"task": "describe", "names": list(map(name_parts, names))}
        return self._inspect(modules, self.workspace.unit(None), request).constants

    def _editable_modules(self, modules: Sequence[str]) -> dict[str, Any]:
        """The modules and libraries that no commit pins, so that an edit on disk can change them."""
        units = self.workspace.layout.closure(modules)
        return {
            "own_modules": [name_parts(unit.module) for unit in units],
            "own_libraries": [[name] for name in self.workspace.folder_libraries],
        }

    def statement(self, modules: Sequence[str], unit: CompiledFile, *inputs: bytes, **which: Any) -> Reply:
        return self._inspect(
            modules, unit, {"task": "statement", **which, **self._editable_modules(modules)}, *inputs
        )

    def survey(self, module: str, permitted: Sequence[str]) -> list[Surveyed]:
        """The declarations that are written in one of the project's modules, and what they rest on."""
        request = {"task": "survey", "module": name_parts(module), **self._editable_modules([module])}
        request["permitted"] = list(map(name_parts, permitted))
        found = self._inspect([module], self.workspace.unit(None), request).surveyed
        return sorted(found, key=lambda one: (one.line, one.name))

    def loaded_by(self, modules: Sequence[str], unit: CompiledFile) -> frozenset[str]:
        """Every module that importing these loads."""
        known = self.workspace.loaded
        if (key := tuple(modules)) not in known:
            known[key] = frozenset(self._inspect(modules, unit, {"task": "loaded"}).modules)
        return known[key]
