"""Runs each call in a fork of the driver's process for that header."""

from collections.abc import Callable

from leanref.errors import Fault
from leanref.files.hashing import json_line, sha256
from leanref.lean.effects import is_inert
from leanref.lean.engine import Call, Engine, options_of
from leanref.lean.fork.warm_up import is_search, warm_ups
from leanref.lean.replies import DAMAGED, Reply, read_reply, with_output
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.sandbox.driver import DriverCall, ImportFailed, Imports, Stay
from leanref.syntax.header import header_line, name_parts

# The endings of a module's built files, in the two groups that `builtFiles` in `Fork/Versions.lean` takes.
_GROUPS = (("olean", "olean.server", "olean.private"), ("ir.sig", "ir"))


class ForkEngine(Engine):
    name = "fork"
    sees_examples = True

    def _imports(self, call: Call) -> Imports:
        """Of the project's own modules, only those that the header reaches go into the sandbox."""
        modules, files = [], dict[str, Callable[[], bytes]]()
        for module, built in self.built(call.header.modules).items():
            groups = [[built[ending] for ending in group if ending in built] for group in _GROUPS]
            modules.append([name_parts(module), [[file.sha256 for file in group] for group in groups]])
            files |= {file.sha256: file.read for group in groups for file in group}
        request = {
            "text": str(call.header),
            "options": options_of(call.unit),
            "modules": modules,
            "search_path": self.workspace.search_path,
            "compiled": self.workspace.environment and self.workspace.environment.compiled,
        }
        return Imports(sha256(json_line(request)), request, files)

    def _stay(self, call: Call, imports: Imports) -> Stay:
        """A fork and its page faults cost as much as a short proof, so calls share a process where
        that is safe. docs/explanation/security.md gives the reasons."""
        text = call.text
        if text is None:
            # A call with `source` maps that module into memory for good, so its process is not reused.
            shares = (
                call.task in ("judge", "statement") and "source" not in call.request and self.job is not None
            )
            return Stay(group=("judge", self.job), afterwards=True, apart=True) if shares else Stay()
        inert = not text.data and is_inert(text.source, call.header)
        if not text.trusted:
            return Stay(group=self.slot, afterwards=inert and text.precedes_solution)
        # A project's own modules may keep state of any kind.
        shares = call.task == "check" and self.job is not None and not imports.files
        return Stay(group=("check", self.job), afterwards=inert) if shares else Stay()

    def _run(self, call: Call) -> Reply:
        source = call.text.source if call.text else ""
        request = call.whole_request | {"searches": is_search(source)}
        frames = [source.encode()] if call.text else list(call.inputs)
        frames += [self.workspace.project.files[path] for path in call.data]
        imports = self._imports(call)
        work = DriverCall(request, frames, self.limits, call.untrusted, self._stay(call, imports))
        try:
            ended = self.slot.run(imports, work, warm_ups(call.header, source) if call.text else ())
        except ImportFailed as failure:
            if DAMAGED.search(str(failure)):
                raise Fault(f"a built module is damaged: {failure}") from None
            cause = Diagnostic(message=str(failure), line=header_line(source), column=0)
            if failure.limit:
                raise Stop(not_passed("limit", failure.limit, cause)) from None
            raise Stop(not_passed("failed", "compile-error", cause)) from None
        return with_output(read_reply(self._count(ended), self.limits), ended.output, self.limits)
