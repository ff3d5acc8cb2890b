"""The Lean fields of a new core, made from its theorem's source."""

from collections.abc import Iterator
from typing import Any

from leanref.catalog.needs import Needs, Role, Unit
from leanref.catalog.scanner import Command, Source
from leanref.catalog.tail import recipe_end
from leanref.lean.header import join_name, name_parts


def lean_fields(source: Source, target: Command, proof: int) -> dict[str, Any]:
    needs = Needs(source, target, proof)
    context = "".join(f"namespace {name}\nend {name}\n\n" for name in _lost_namespaces(source, needs, target))
    insertions: list[dict[str, Any]] = []
    pending: list[str] = []
    previous: Unit | None = None
    for unit in needs.units:
        text = " " * source.column_of(unit.start) + source.text[unit.start : unit.end] + "\n"
        if unit in needs.for_proof:
            pending.append(text)
        elif unit in needs.for_statement:
            if pending:
                insertions.append({"after_line": context.count("\n"), "text": "\n".join(pending)})
                pending = []
            together = not previous or (
                previous.role is unit.role and unit.role in (Role.SETTING, Role.SCOPE)
            )
            context += text if together else "\n" + text
            previous = unit
    if pending:
        insertions.append({"text": "\n".join(pending)})

    fields: dict[str, Any] = {"context": context}
    if insertions:
        fields["reference_text"] = insertions
    # Variables follow other rules in an `example`, which may also take along the text after its proof.
    if (
        target.namespace
        or target.prefixes
        or source.header.is_module
        or any(unit.role is Role.SETTING for unit in needs.for_statement)
        or recipe_end(source, target, {name_parts(name)[-1] for name in source.declarations}) != target.end
    ):
        fields["named_target"] = True
    return fields


def _lost_namespaces(source: Source, needs: Needs, target: Command) -> list[str]:
    """Namespaces that are opened, and that may exist only through commands that the context leaves out."""
    lost: dict[str, None] = {}
    left_out: dict[str, None] = {}
    shown: set[str] = set()
    for unit in (*needs.units, Unit([target], Role.NAMED)):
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
            if unit in needs.for_statement:
                shown.update(_namespaces_made(command))
            else:
                left_out |= dict.fromkeys(_namespaces_made(command))
    return list(lost)


def _namespaces_made(command: Command) -> Iterator[str]:
    if command.keyword == "namespace":
        parts = [*command.namespace, *name_parts(command.written_name)]
    else:
        parts = name_parts(command.name or "")[:-1]
    return (join_name(parts[:length]) for length in range(1, len(parts) + 1))
