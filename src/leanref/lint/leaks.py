"""Finds the tasks from which a solver can read another core's proof. This needs no Lean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from leanref.catalog.model import Catalog, Core
from leanref.common import some_of
from leanref.export.leaks import proofs_in_tasks
from leanref.lint.findings import Finding
from leanref.lint.open_task import OpenTask
from leanref.syntax.header import join_name, name_parts
from leanref.syntax.scanner import THEOREMS, Source
from leanref.syntax.theorem import proof_start

_MOST_QUOTED = 3


def _proved_in(task: OpenTask) -> Iterator[tuple[str, str]]:
    """The name and the text of each theorem that a task gives together with a proof."""
    source: Source = task.source
    for command in source.commands:
        if command is not task.goal and command.keyword in THEOREMS and command.name:
            proof = source.identifiers(proof_start(source, command) or command.end, command.end)
            if not any(parts == ["sorry"] for _, parts in proof):
                yield command.name, source.text[command.keyword_start : command.end]


def proofs_in_text(everyone: Sequence[Core], chosen: Sequence[Core]) -> Iterator[Finding]:
    """Finds the `chosen` tasks whose text holds the reference proof of a core in `everyone`.

    A proof is recognised by its theorem's name, or by its words under any name, as `export` does it.
    """
    by_words = proofs_in_tasks([core.row for core in everyone])
    by_name = defaultdict[tuple[str, str], list[str]](list)
    for core in everyone:
        by_name[core.row["source_file"], join_name(name_parts(core.row["declaration"]))].append(core.id)
    rows = {core.id: core.row for core in everyone}
    for core in chosen:
        quoted = {other: rows[other]["lean_reference"] for other in by_words[core.id]}
        quoted = {other: _last_declaration(text) for other, text in quoted.items()}
        for name, text in _proved_in(OpenTask(core.row["lean_task"])):
            quoted |= dict.fromkeys(by_name.get((core.row["source_file"], name), ()), text)
        if others := sorted(quoted):
            yield Finding(
                id=core.id,
                rule="proof-in-text",
                message=f"its text holds the reference proof of {some_of(others)}",
                about=others,
                evidence="\n\n".join(quoted[other] for other in others[:_MOST_QUOTED]),
            )


def _last_declaration(text: str) -> str:
    goal = OpenTask(text).goal
    return text[goal.keyword_start if goal else 0 :].strip()


def proofs_in_imports(
    catalog: Catalog, everyone: Sequence[Core], chosen: Sequence[Core]
) -> Iterator[Finding]:
    """Finds the `chosen` tasks that can import a core's source file.

    That leaks the proof, because a solver can `#print` whatever it imports and is shown Lean's messages.
    """
    by_file = defaultdict[str, list[Core]](list)
    for core in everyone:
        by_file[core.row["source_file"]].append(core)

    @cache
    def files_behind(module: str) -> frozenset[str]:
        return frozenset(catalog.project.closure([module]).values()).intersection(by_file)

    @cache
    def finding(imports: tuple[str, ...], own_file: str) -> Finding | None:
        # The grader refuses an allowed import that reaches the core's own file.
        allowed = (name for name in catalog.config.allowed_imports if own_file not in files_behind(name))
        leading = {name: files_behind(name) for name in (*imports, *allowed) if files_behind(name)}
        if not (files := sorted(frozenset[str]().union(*leading.values()))):
            return None
        first = by_file[files[0]][0]
        through = next(name for name, reached in leading.items() if files[0] in reached)
        others = some_of(
            [core.id for file in files[:5] for core in by_file[file][:5]],
            total=sum(len(by_file[f]) for f in files),
        )
        return Finding(
            rule="proof-in-imports",
            message=f"a solver can print the reference proof of {others} from its imports",
            about=sorted(leading),
            evidence=f"import {through}\n#print {first.row['declaration']}  -- {first.id}, in {files[0]}",
        )

    for core in chosen:
        if found := finding(tuple(core.row["imports"]), core.row["source_file"]):
            yield found.model_copy(update={"id": core.id})
