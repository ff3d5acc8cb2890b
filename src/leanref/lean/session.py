"""One item's use of the sandbox: building what it imports, and running its processes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from leanref.errors import InputError
from leanref.lean.environments import MissingEnvironment
from leanref.lean.header import Header, header_line, name_parts, parse_header
from leanref.lean.lakefile import Lakefile
from leanref.lean.project import MANIFEST
from leanref.lean.replies import Reply, read_reply
from leanref.lean.verdict import Checked, Diagnostic, Stop
from leanref.lean.warm_up import warm_ups
from leanref.lean.workspace import Workspace
from leanref.limits import Limits
from leanref.reading import read_toml
from leanref.sandbox.driver import ImportFailed
from leanref.sandbox.pool import Lease


@dataclass
class Session:
    workspace: Workspace
    lease: Lease
    limits: Limits
    # For work that is the catalog's and not the item's: building modules, and stating a target.
    setup_limits: Limits
    checked: Checked = field(default_factory=Checked)
    seconds: float = 0
    peak_memory_mb: int = 0

    def run(
        self,
        header: Header,
        options: Mapping[str, str],
        request: Mapping[str, Any],
        frames: Sequence[bytes] = (),
        *,
        untrusted: bool = False,
        setup: bool = False,
        text: str = "",
    ) -> Reply:
        """Runs one process on top of a header whose own modules have been built."""
        self.workspace.require_libraries(header.modules)
        limits = self.setup_limits if setup else self.limits
        imports = self.workspace.imports(header, options)
        try:
            ended = self.lease.run(
                imports, request, frames, limits, untrusted=untrusted, warm_ups=warm_ups(header, text)
            )
        except ImportFailed as failure:
            diagnostic = Diagnostic(message=str(failure), line=header_line(text), column=0)
            if failure.limit:
                raise Stop("limit", failure.limit, diagnostic) from None
            raise Stop("failed", "compile-error", diagnostic) from None
        if not setup:
            self.seconds += ended.seconds
            self.peak_memory_mb = max(self.peak_memory_mb, ended.peak_memory_mb)
        return read_reply(ended, limits)

    def elaborate(
        self,
        task: str,
        text: str,
        module: str,
        *,
        untrusted: bool = False,
        setup: bool = False,
        **fields: Any,
    ) -> Reply:
        """Runs a text as the module of that name, so under that module's options."""
        header = parse_header(text)
        self.build(header.modules)
        request = {"task": task, "module": name_parts(module), "package": self.workspace.package, **fields}
        options = self.workspace.options_of(module)
        return self.run(
            header, options, request, [text.encode()], untrusted=untrusted, setup=setup, text=text
        )

    def configure(self) -> None:
        workspace, name = self.workspace, self.workspace.project.lakefile
        if name is None:
            return
        with workspace.lock_of(""):
            if workspace.lakefile is None:
                workspace.lakefile = self._read_lakefile(name)
        if workspace.lakefile.requires and not workspace.environment:
            raise MissingEnvironment(
                f"{name} requires what {MANIFEST} does not list; run `lake update`, then `leanref env`"
            )

    def _read_lakefile(self, name: str) -> Lakefile:
        data = self.workspace.project.text(name).encode()
        if name.endswith(".lean"):
            reply = self.run(Header(), {}, {"task": "lakefile"}, [data], setup=True)
            if not reply.frames:
                raise Stop("error", "lakefile", Diagnostic(message=reply.output, file=name))
            data = reply.frames[0]
        try:
            return Lakefile.model_validate(read_toml(data, name))
        except (InputError, ValidationError) as error:
            raise Stop("error", "lakefile", Diagnostic(message=str(error), file=name)) from None

    def build(self, modules: Iterable[str]) -> None:
        """Builds the own modules that these reach, sharing the work with other items that need them."""
        workspace = self.workspace
        closure = workspace.project.closure(modules)
        pending = {module: path for module, path in closure.items() if not workspace.built_files(module)}
        while pending:
            ready = [
                module
                for module, path in pending.items()
                if pending.keys().isdisjoint(workspace.project.header(path).modules)
            ]
            if not ready:
                path = next(iter(pending.values()))
                raise Stop(
                    "failed", "compile-error", Diagnostic(message="imports form a cycle", file=path, line=1)
                )
            module = next((name for name in ready if not workspace.lock_of(name).locked()), ready[0])
            while not workspace.lock_of(module).acquire(timeout=0.1):
                self.lease.check_cancel()
            try:
                if not workspace.built_files(module):
                    self._build_one(module, pending[module])
            finally:
                workspace.lock_of(module).release()
            del pending[module]

    def _build_one(self, module: str, path: str) -> None:
        failures = self.workspace.failures.setdefault(self.lease.cancel, {})
        if module not in failures:
            try:
                reply = self.elaborate("build", self.workspace.project.text(path), module, setup=True)
                if reply.errors:
                    raise Stop("failed", "compile-error", *reply.errors)
                self.workspace.keep_build(module, reply.frames)
                self.checked.execution.setdefault("built", []).append(module)
                return
            except Stop as stop:
                placed = (diagnostic.model_copy(update={"file": path}) for diagnostic in stop.diagnostics)
                failures[module] = Stop(stop.verdict, stop.reason, *placed)
        failure = failures[module]
        raise Stop(failure.verdict, failure.reason, *failure.diagnostics)
