"""A solution's own modules. Each is untrusted text, and what is built from it stays with its item."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from pydantic import AfterValidator, Field

from leanref.common import reachable
from leanref.files.hashing import lean_text
from leanref.lean.engine import Built, Engine, Text
from leanref.lean.project.files import TOOLCHAIN_LIBRARIES, Project
from leanref.lean.project.lake import CompiledFile
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.limits import KIB, MIB
from leanref.syntax.header import header_line, is_name, join_name, name_parts, parse_header

MAX_MODULES = 1000


def module_name(name: str) -> str:
    """The one spelling of a name that a solution's module may have."""
    parts = name_parts(name)
    is_path = all(part.isprintable() and part.strip(".") and "/" not in part for part in parts)
    if not (is_name(name) and is_path and len(name.encode()) <= 200):
        raise ValueError(f"{name[:200]!r} is not the name of a module, such as Submission.Helpers")
    if parts[0] in TOOLCHAIN_LIBRARIES:
        raise ValueError(f"{name} cannot be a solution's module, since {parts[0]} is part of Lean")
    return join_name(parts)


def _canonical(modules: dict[str, str]) -> dict[str, str]:
    named = {module_name(name): lean_text(source) for name, source in modules.items()}
    if len(named) < len(modules):
        raise ValueError("one module is given under two spellings of its name")
    return named


SolutionModules = Annotated[
    dict[str, str],
    Field(max_length=MAX_MODULES, description="The texts of the solution's own modules, by their names."),
    AfterValidator(_canonical),
]


def path_of(module: str, project: Project) -> str:
    return project.path_of(module) or "/".join(name_parts(module)) + ".lean"


def imported_by(source: str, modules: Mapping[str, str]) -> list[str]:
    """Those of `modules` that a text imports, directly or not."""

    def among(text: str) -> list[str]:
        return [name for name in parse_header(text).modules if name in modules]

    return list(reachable(among(source), lambda name: among(modules[name])))


def _in_file(path: str, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [found.model_copy(update={"file": found.file or path}) for found in diagnostics]


def _in_order(solution: Text, modules: Mapping[str, str], project: Project) -> list[str]:
    """The modules that the solution needs, each after its imports."""
    needed = sorted(imported_by(solution.source, modules))
    graph = {name: [one for one in parse_header(modules[name]).modules if one in modules] for name in needed}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message, line = f"imports form a cycle: {', '.join(cycle)}", header_line(modules[cycle[0]])
        cause = Diagnostic(message=message, file=path_of(cycle[0], project), line=line, column=0)
        raise Stop(not_passed("failed", "compile-error", cause)) from None


def with_modules(solution: Text, modules: Mapping[str, str], lean: Engine) -> tuple[Text, list[Diagnostic]]:
    """The solution with its modules built, and what Lean said of them. Raises `Stop` if one fails."""
    workspace, built, said = lean.workspace, dict[str, Built](), list[Diagnostic]()
    # The built files go to the scratch of each process that imports them. Half is left for that process.
    room, room_for_messages = lean.limits.scratch_mb * MIB // 2, lean.limits.output_kb * KIB
    for name in _in_order(solution, modules, workspace.project):
        path, source = path_of(name, workspace.project), modules[name]
        options = workspace.unit(path)
        unit = CompiledFile(name, path, options.arguments, options.package)
        imports = {one: built[one] for one in imported_by(source, modules)}
        try:
            reply, built[name] = lean.build(replace(solution, source=source, unit=unit, own_modules=imports))
            if reply.errors:
                raise Stop(not_passed("failed", "compile-error", *reply.diagnostics))
            if "olean" not in built[name].files:
                raise Stop(not_passed("failed", "incomplete", "Lean exited before the module was built"))
            if (room := room - sum(map(len, built[name].files.values()))) < 0:
                message = f"the solution's built modules take more than {lean.limits.scratch_mb // 2} MiB"
                raise Stop(not_passed("limit", "output", message))
        except Stop as stop:
            placed = _in_file(path, stop.verdict.diagnostics)
            raise Stop(stop.verdict.model_copy(update={"diagnostics": placed})) from None
        if (room_for_messages := room_for_messages - sum(len(one.message) for one in reply.diagnostics)) > 0:
            said += _in_file(path, reply.diagnostics)
    return replace(solution, own_modules=built), said
