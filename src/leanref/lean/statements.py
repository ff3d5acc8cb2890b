"""What a declaration states, for a person to read and for a hash to compare."""

import re
from collections.abc import Mapping
from itertools import accumulate, takewhile

from leanref.files.hashing import json_line, sha256
from leanref.lean.engine import Engine
from leanref.lean.project.dependencies import read_manifest
from leanref.lean.project.files import Project
from leanref.lean.project.lake import CompiledFile
from leanref.lean.replies import Meaning, Reply
from leanref.lean.verdict import Definition, Statement
from leanref.syntax.header import name_parts, parse_header

_MAX_SHOWN = 4000
# A line that still belongs to the definition above it.
_GOES_ON = re.compile(r"\s|$|\||(?:where|with|termination_by|decreasing_by|deriving)\b")


def _written_at(text: str, line: int) -> str:
    first, *rest = text.split("\n")[line - 1 :] or [""]
    return "\n".join([first, *([] if first[:1].isspace() else takewhile(_GOES_ON.match, rest))]).strip()


def _read(reply: Reply, lean: Engine, text: str, lines: Mapping[str, int]) -> Statement | None:
    if not reply.meanings:
        return None
    ends = accumulate(size for _, size in reply.meanings)
    (stated, own), *reached = (
        (row, sha256(reply.frames[0][end - size : end]))
        for (row, size), end in zip(reply.meanings, ends, strict=True)
    )

    def shown(row: Meaning) -> str:
        """A definition's source text, since Lean prints a recursive one in a form that nobody can read."""
        unit, line = lean.workspace.layout.by_module.get(row.module or ""), lines.get(row.name, row.line)
        if line and (unit or not row.module):
            return _written_at(lean.workspace.project.text(unit.path) if unit else text, line)
        environment = lean.workspace.environment
        if line and environment and (source := environment.source_of(row.module or "")):
            return _written_at(source.read_text("utf-8", "replace"), line)
        return f"{row.shown_as} : {row.text}"

    return Statement(
        text=(stated.text or "")[:_MAX_SHOWN],
        sha256=own,
        whole_sha256=sha256(json_line([own, sorted((row.name, digest) for row, digest in reached)])),
        constructors=sorted(row.constructors for row, _ in reached if row.constructors),
        definitions=[
            Definition(name=row.shown_as, text=shown(row)[:_MAX_SHOWN], sha256=digest)
            for row, digest in reached
            if row.text is not None and (row.line or row.name in lines)
        ],
    )


def library_pins(project: Project) -> dict[str, object]:
    """The versions of Lean and of the git packages. They stand in for their definitions in a hash."""
    pinned = (one for one in read_manifest(project.files).packages if one.type == "git")
    return {"toolchain": project.toolchain, "packages": {one.name: [one.rev, one.sub_dir] for one in pinned}}


def meaning_sha256(statement: Statement, project: Project) -> str:
    """The hash of a statement and all that it rests on. Tasks with the same hash ask for the same theorem."""
    return sha256(json_line([statement.whole_sha256, statement.constructors, library_pins(project)]))


def changed_definitions(before: Statement, after: Statement) -> list[str]:
    """The definitions that were edited. If none was, those that only one of the two statements reaches."""
    old, new = ({one.name: one.sha256 for one in side.definitions} for side in (before, after))
    edited = [name for name in new if old.get(name, new[name]) != new[name]]
    # A definition's own hash does not see the order of its constructors.
    reworded = [one.name for one in after.definitions if one not in before.definitions]
    return edited or sorted(old.keys() ^ new.keys()) or reworded


def statement_in_text(
    lean: Engine, unit: CompiledFile, text: str, compiled: Reply, index: int
) -> Statement | None:
    """The statement of a text's declaration, given its index, such as that of one of `compiled.holes`."""
    reply = lean.statement(parse_header(text).modules, unit, compiled.frames[0], index=index)
    return _read(reply, lean, text, {name: line for name, (line, _) in compiled.places})


def statement_in_module(lean: Engine, unit: CompiledFile, declaration: str) -> Statement | None:
    """Raises `Stop` if the module does not build. None if it lacks the declaration."""
    project = lean.workspace.project
    modules, parts = project.header(unit.path).modules, lean.parts_of(unit)
    reply = lean.statement(modules, unit, *parts, source=name_parts(declaration))
    return _read(reply, lean, project.text(unit.path), {})
