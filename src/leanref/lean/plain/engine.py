"""Runs each call as ordinary `lean` commands, which `c/runner.c` confines."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from leanref.lean.engine import BUILT_ENDINGS, PROJECT, Call, Engine, Text
from leanref.lean.plain.goals import traced_sorries, with_traced_sorries
from leanref.lean.plain.messages import split_output
from leanref.lean.programs import JUDGE
from leanref.lean.project.lean_versions import EXIT_WARNING, SORRY_WARNING, WEAK_OPTIONS
from leanref.lean.replies import DAMAGED, Crashed, Reply, read_reply, with_output
from leanref.lean.runner import run_script
from leanref.lean.verdict import Stop
from leanref.syntax.header import name_parts

# `Plain.lean` looks for its request, its inputs and the compiled text here.
_FOLDER = "/tmp/leanref"
_MODULES = "/tmp/modules"
# Warnings that an example would draw only because it has been made a definition.
_QUIET = {"weak.linter.defProp": "false", "weak.warn.classDefReducibility": "false"}
# `lean --json` wraps each message in this much or so, which must not count as the text's own output.
_JSON_OVERHEAD = 8


class PlainEngine(Engine):
    name = "plain"
    sees_examples = False

    def elaborate(self, text: Text, *, sorries: bool = False, **question: Any) -> Reply:
        reply = super().elaborate(text, **question)
        if sorries and reply.warns_of_sorry:
            with suppress(Stop):  # The goals are no part of the verdict.
                traced = super().elaborate(replace(text, source=with_traced_sorries(text.source)))
                reply.sorries = traced_sorries(traced, text.source)
        return reply

    def _compile_step(self, call: Call, files: dict[str, bytes]) -> Iterator[str]:
        """The arguments that compile the text. `lean` names the module by its path below `--root`."""
        assert call.text
        parts = name_parts(call.unit.module)
        root = posixpath.join(PROJECT, *call.unit.path.split("/")[: -len(parts)])
        source = posixpath.join(root, *parts) + ".lean"
        files[source] = call.text.source.encode()
        quiet = _QUIET if self.workspace.toolchain.number >= WEAK_OPTIONS else {}
        options = (f"-D{name}={value}" for name, value in (call.unit.options | quiet).items())
        yield from (
            *call.unit.flags,
            *options,
            f"--root={root}",
            source,
            "-o",
            f"{_FOLDER}/out.olean",
            "--json",
        )

    def _modules(self, call: Call) -> dict[str, Mapping[str, bytes]]:
        """The built files, by their endings, of the project's and the solution's modules that it imports."""
        own = call.own_modules
        assert call.untrusted or not own
        named = [*call.header.modules, *(name for built in own.values() for name in built.imports)]
        of_project = self.built([name for name in named if name not in own], call.unit)
        return {
            module: {end: file.read() for end, file in files.items() if end in BUILT_ENDINGS}
            for module, files in of_project.items()
        } | {module: built.files for module, built in own.items()}

    def _run(self, call: Call) -> Reply:
        files = {f"{_FOLDER}/input.{index}": data for index, data in enumerate(call.inputs)}
        for module, parts in self._modules(call).items():
            stem = posixpath.join(_MODULES, *name_parts(module))
            files |= {f"{stem}.{end}": data for end, data in parts.items()}
        native = self.workspace.modules.native_code(call.unit)
        files |= {f"{PROJECT}/{path}": file.read() for path, file in native.files.items()}
        files |= {f"{PROJECT}/{path}": self.workspace.project.files[path] for path in call.data}
        files[f"{PROJECT}/.keep"] = b""
        search_path = [_MODULES, *self.workspace.search_path]
        script = [f"D{PROJECT}", f"ELD_LIBRARY_PATH={native.library_path(PROJECT, self.workspace.toolchain)}"]
        if call.text:
            arguments = ["lean", *native.arguments, *self._compile_step(call, files)]
            script += [f"ELEAN_PATH={':'.join(search_path)}", *(f"A{word}" for word in arguments), "R"]
        arguments = ["lean", *native.arguments, "--run", f"{JUDGE}/RunPlain.lean"]
        script += [f"ELEAN_PATH={JUDGE}", *(f"A{word}" for word in arguments), "R"]
        request = {
            **call.whole_request,
            "imports": [name_parts(module) for module in ("Init", *call.header.modules)],
            "search_path": search_path,
            "inputs": len(call.inputs),
        }
        room = self.limits.output_kb * (_JSON_OVERHEAD if call.text else 1)
        limits = self.limits.model_copy(update={"output_kb": room})
        ended = self._count(run_script(self.slot, request, files, script, limits, untrusted=call.untrusted))

        messages, printed = split_output(ended.output)
        errors = [found.message for found in messages if found.severity == "error"]
        if damaged := next(filter(DAMAGED.match, errors), None):
            raise Crashed(damaged)  # The text may have forged this message, so it is not yet our fault.
        refused = errors and not ended.limit and os.waitstatus_to_exitcode(ended.status) == 1
        reply = Reply() if refused else read_reply(ended, self.limits)
        reply.diagnostics = messages
        for found in (found for found in messages if found.severity == "warning"):
            if SORRY_WARNING.match(found.message):
                reply.warns_of_sorry = True
            elif found.message.startswith(EXIT_WARNING):
                reply.unfinished = ("the file stops here, so the rest was not checked", found.line or 1)
        return with_output(reply, printed, self.limits)
