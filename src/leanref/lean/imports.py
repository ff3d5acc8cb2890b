"""Which modules a solution may import, and which of those its judge can take on trust."""

from contextlib import suppress

from leanref.lean.engine import Engine, Text
from leanref.lean.policy import Policy
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.lake import Unit
from leanref.lean.submissions import Imported
from leanref.lean.targets import Target, TargetFile
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.syntax.header import header_line, parse_header


def _split(modules: list[str], lean: Engine) -> tuple[list[Unit], list[str]]:
    """The project's own modules that these reach, and the libraries' modules that any of them names."""
    own = lean.workspace.layout.closure(modules)
    named = [*modules, *(name for unit in own for name in lean.workspace.project.header(unit.path).modules)]
    return own, [name for name in dict.fromkeys(named) if name not in lean.workspace.layout.by_module]


def _loads(allowed: str, module: str, unit: Unit, lean: Engine) -> bool:
    """Lean is asked only about libraries, since loading an own module could run a solver's code."""
    own, libraries = _split([allowed], lean)
    with suppress(Stop, MissingEnvironment):  # What cannot be imported brings nothing.
        is_own = any(one.module == module for one in own)
        return is_own or module in lean.for_setup().loaded_by(libraries, unit)
    return False


def imports_of_solution(solution: Text, target: Target, policy: Policy, lean: Engine) -> Imported:
    """The judge always gets the target's imports, so that a solution cannot drop one and redefine what it
    held. Raises `Stop` for an import that the solution may not have."""
    layout, modules, more = lean.workspace.layout, parse_header(target.text).modules, list[str]()

    def reaches_reference(module: str) -> bool:
        return target.unit(lean.workspace) in layout.closure([module])

    for module in dict.fromkeys(parse_header(solution.source).modules):
        if module in ("Init", *modules) or module in lean.for_setup().loaded_by(modules, solution.unit):
            continue
        allowed = (name for name in policy.allowed_imports if not reaches_reference(name))
        if reaches_reference(module):
            cause = "it reaches the module that holds the reference proof"
        elif module in policy.allowed_imports or any(
            _loads(name, module, solution.unit, lean) for name in allowed
        ):
            more.append(module)
            continue
        else:
            cause = "the target does not load it, and the catalog does not allow it"
        message = f"{module} may not be imported: {cause}"
        place = Diagnostic(message=message, line=header_line(solution.source), column=0)
        raise Stop(not_passed("failed", "compile-error", place))
    (own, libraries), of_target = _split(more, lean), set(layout.closure(modules))
    replayed = [unit.module for unit in own if unit not in of_target]
    if not replayed:
        return Imported([*modules, *more])
    trusted = list(dict.fromkeys([*modules, *(name for name in libraries if name != "Init")]))
    # A catalog's own modules are its maintainers' work.
    return Imported(trusted, replayed, may_attack=isinstance(target, TargetFile))
