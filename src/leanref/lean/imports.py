"""Which modules a solution may import, and which of those its judge can take on trust."""

from collections.abc import Mapping
from contextlib import suppress

from leanref.lean.engine import Engine, Text
from leanref.lean.policy import Policy
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.files import TOOLCHAIN_LIBRARIES
from leanref.lean.project.lake import CompiledFile
from leanref.lean.solution_modules import imported_by, path_of
from leanref.lean.submissions import Imported
from leanref.lean.targets import Target, TargetFile
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.syntax.header import header_line, name_parts, parse_header


def _own_and_library(modules: list[str], lean: Engine) -> tuple[list[CompiledFile], list[str]]:
    """The project's own modules that these reach, and the libraries' modules that any of them names."""
    own = lean.workspace.layout.closure(modules)
    named = [*modules, *(name for unit in own for name in lean.workspace.project.header(unit.path).modules)]
    return own, [name for name in dict.fromkeys(named) if name not in lean.workspace.layout.by_module]


def _loads(allowed: str, module: str, unit: CompiledFile, lean: Engine) -> bool:
    """Whether importing `allowed` loads `module`. Lean is asked only about libraries, since loading one of
    the project's own modules could run a solver's code."""
    own, libraries = _own_and_library([allowed], lean)
    with suppress(Stop, MissingEnvironment):  # What cannot be imported brings nothing.
        is_own = any(one.module == module for one in own)
        return is_own or module in lean.for_setup().loaded_by(libraries, unit)
    return False


def _refusal(module: str, cause: str, source: str, file: str | None) -> Stop:
    message = f"{module} may not be imported: {cause}"
    place = Diagnostic(message=message, file=file, line=header_line(source), column=0)
    return Stop(not_passed("failed", "compile-error", place))


def _hidden_library(module: str, lean: Engine) -> str | None:
    """The library that a solution's module of this name would hide, if any. Lean looks in a single folder
    for all modules whose names start with the same part."""
    top, environment = name_parts(module)[0], lean.workspace.environment
    return top if environment and environment.has_library(top) else None


def imports_of_solution(
    solution: Text, own_modules: Mapping[str, str], target: Target, policy: Policy, lean: Engine
) -> Imported:
    """The judge always gets the target's imports, so that a solution cannot drop one and redefine what it
    held. Raises `Stop` for an import that the solution, or one of its `own_modules`, may not have."""
    layout, modules, more = lean.workspace.layout, parse_header(target.text).modules, list[str]()
    brought = imported_by(solution.source, own_modules)
    files = {path_of(name, lean.workspace.project): own_modules[name] for name in brought}
    # Each import, with a file that has it.
    named = {
        module: (source, file)
        for file, source in [*files.items(), (None, solution.source)]
        for module in parse_header(source).modules
    }

    def reaches_reference(module: str) -> bool:
        return target.unit(lean.workspace) in layout.closure([module])

    for module, place in named.items():
        if module in own_modules:
            if library := _hidden_library(module, lean):
                raise _refusal(module, f"as the solution's own it would hide the library {library}", *place)
            continue
        if module in ("Init", *modules) or module in lean.for_setup().loaded_by(modules, solution.unit):
            continue
        allowed = (name for name in policy.allowed_imports if not reaches_reference(name))
        if reaches_reference(module):
            raise _refusal(module, "it reaches the module that holds the reference proof", *place)
        # A solution with modules of its own may define tactics there, and those need Lean's libraries.
        is_for_tactics = brought and name_parts(module)[0] in TOOLCHAIN_LIBRARIES
        if not (
            is_for_tactics
            or module in policy.allowed_imports
            or any(_loads(name, module, solution.unit, lean) for name in allowed)
        ):
            raise _refusal(
                module, "the target does not load it, and it is no allowed import; is it spelt right?", *place
            )
        more.append(module)
    (own, libraries), of_target = _own_and_library(more, lean), set(layout.closure(modules))
    replayed = [*(unit.module for unit in own if unit not in of_target), *brought]
    if not replayed:
        return Imported([*modules, *more])
    trusted = list(dict.fromkeys([*modules, *(name for name in libraries if name != "Init")]))
    # A catalog's own modules are its maintainers' work.
    return Imported(trusted, replayed, may_attack=isinstance(target, TargetFile))
