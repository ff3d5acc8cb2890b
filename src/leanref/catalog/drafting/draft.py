"""Makes drafts of a core's Lean fields from its theorem's source.

The first, narrowest draft takes the fewest commands of the file, and later ones take more.
"""

from collections.abc import Iterator
from typing import Any

from leanref.catalog.drafting.compiled import Compiled, Constant, Printed
from leanref.catalog.drafting.needs import Needs, Width
from leanref.catalog.drafting.outline import CommandGroup, CommandRole, Outline
from leanref.catalog.tail import recipe_end
from leanref.syntax.header import join_name, name_parts
from leanref.syntax.scanner import Command, Source

Fields = dict[str, Any]

# Pairs of widths to try, for the task and for the proof. Solvers read the task, so it is the last to grow.
_WIDTHS = (
    (Width.COMPILED, Width.COMPILED),
    (Width.COMPILED, Width.NAMED),
    (Width.NAMED, Width.NAMED),
    (Width.COMPILED, Width.ALL),
    (Width.NAMED, Width.ALL),
    (Width.DEFINITIONS, Width.ALL),
    (Width.ALL, Width.ALL),
)


def drafts(source: Source, target: Command, proof: int, compiled: Compiled | None) -> Iterator[Fields]:
    """Yields drafts, narrowest first. Without `compiled`, only names in the text show what is needed."""
    constant = compiled.named(target.name or "") if compiled else None
    outline = Outline(
        source, target, proof, compiled if constant else None, constant.name if constant else ""
    )
    last_parts = {name_parts(name)[-1] for name in source.declarations}
    for widths in _WIDTHS:
        if constant or Width.COMPILED not in widths:
            needs = Needs(outline, *widths)
            # The target keeps its name where an `example` could behave differently: an `example` treats
            # variables by other rules, and its reference may also copy the commands that follow it (see
            # tail.py).
            is_named = (
                target.namespace
                or target.prefixes
                or source.header.is_module
                or any(unit.role is CommandRole.SETTING for unit in needs.for_statement)
                or recipe_end(source, target, last_parts) != target.end
            )
            yield _fields(needs, target) | ({"named_target": True} if is_named else {})


def generator_of(source: Source, compiled: Compiled, constant: Constant) -> Command | None:
    """The command that declares a constant."""
    offset = compiled.offsets.get(constant.name, -1)
    return next((one for one in source.commands if one.outer_start <= offset < one.end), None)


def generated_drafts(
    source: Source, generator: Command, compiled: Compiled, printed: Printed
) -> Iterator[Fields]:
    """Yields drafts for a theorem that a command generates, and that therefore has no text of its own.

    The theorem is stated after that command, outside all scopes. The command gives the proof away, so any
    draft whose task would have to show it is skipped.
    """
    scopes = list(generator.scopes())
    closing = "".join(f"end {scope.written_name}".strip() + "\n" for scope in scopes)
    known = {
        name
        for command in source.commands
        if command.keyword == "universe" and not command.parent and command.start < generator.start
        for name in source.masked[command.keyword_end : command.end].split()
    }
    universes = " ".join(name for name in printed.universes if name not in known)
    before = f"{source.text[: generator.end]}\n{closing}" + (f"universe {universes}\n" if universes else "")
    outlines = {}
    for statement in printed.statements:
        whole = Source(f"{before}example {statement} := _\n")
        target = whole.commands[-1]
        proof = target.end - len(":= _")
        outlines[statement] = Outline(whole, target, proof, compiled.cut_at(generator.end), printed.name)
    for widths in _WIDTHS:
        for statement, outline in outlines.items():
            needs = Needs(outline, *widths)
            if outline.unit_at(generator.start) not in needs.for_statement:
                yield _fields(needs, outline.whole.commands[0]) | {"generated_statement": statement}


def _fields(needs: Needs, target: Command) -> Fields:
    source = needs.source
    context = "".join(f"namespace {name}\nend {name}\n\n" for name in _lost_namespaces(needs, target))
    insertions: list[dict[str, Any]] = []
    pending: list[str] = []
    previous: CommandGroup | None = None
    for unit in needs.units:
        text = " " * source.column_of(unit.start) + source.text[unit.start : unit.end] + "\n"
        if unit in needs.for_proof:
            pending.append(text)
        elif unit in needs.for_statement:
            if pending:
                insertions.append({"after_line": context.count("\n"), "text": "\n".join(pending)})
                pending = []
            together = not previous or (
                previous.role is unit.role and unit.role in (CommandRole.SETTING, CommandRole.SCOPE)
            )
            context += text if together else "\n" + text
            previous = unit
    if pending:
        insertions.append({"text": "\n".join(pending)})

    return {"context": context} | ({"reference_text": insertions} if insertions else {})


def _lost_namespaces(needs: Needs, target: Command) -> list[str]:
    """The namespaces that a kept command opens, but that only commands outside the context create.

    The context has to declare them itself, or the `open` would fail.
    """
    source = needs.source
    lost: dict[str, None] = {}
    left_out: dict[str, None] = {}
    shown: set[str] = set()
    for unit in (*needs.units, CommandGroup([target], CommandRole.NAMED)):
        is_kept = unit in needs.for_statement or unit in needs.for_proof or unit.commands[0] is target
        for command in unit.commands:
            for opening in (*command.prefixes, command):
                if is_kept and opening.keyword == "open":
                    for _, parts in source.identifiers(opening.keyword_end, opening.end):
                        ending = f".{join_name(parts)}"
                        lost |= {
                            name: None
                            for name in left_out
                            if f".{name}".endswith(ending) and name not in shown
                        }
        made = dict.fromkeys(_namespaces_made(unit))
        if unit in needs.for_statement:
            shown.update(made)
        else:
            left_out |= made
    return list(lost)


def _namespaces_made(unit: CommandGroup) -> Iterator[str]:
    around = [name_parts(name)[:-1] for name in unit.declares]
    for command in unit.commands:
        if command.keyword == "namespace":
            around.append([*command.namespace, *name_parts(command.written_name)])
        else:
            around.append(name_parts(command.name or "")[:-1])
    return (join_name(parts[:length]) for parts in around for length in range(1, len(parts) + 1))
