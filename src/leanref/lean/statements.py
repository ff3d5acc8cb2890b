"""What a declaration states, for a person to read and for a hash to compare."""

import re
from collections.abc import Mapping
from itertools import accumulate, takewhile

from leanref.files.hashing import json_line, sha256
from leanref.lean.engine import Engine
from leanref.lean.project.lake import Unit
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
        """As it was written, since Lean prints a recursive definition in a form that nobody can read."""
        unit, line = lean.workspace.layout.by_module.get(row.module or ""), lines.get(row.name, row.line)
        if line and (unit or not row.module):
            return _written_at(lean.workspace.project.text(unit.path) if unit else text, line)
        return f"{row.shown_as} : {row.text}"

    return Statement(
        text=(stated.text or "")[:_MAX_SHOWN],
        sha256=own,
        whole_sha256=sha256(json_line([own, sorted((row.name, digest) for row, digest in reached)])),
        definitions=[
            Definition(name=row.shown_as, text=shown(row)[:_MAX_SHOWN], sha256=digest)
            for row, digest in reached
            if row.text is not None and (row.line or row.name in lines)
        ],
    )


def statement_in_text(lean: Engine, unit: Unit, text: str, compiled: Reply, index: int) -> Statement | None:
    """Of a text's declaration, such as one of `compiled.holes`."""
    reply = lean.statement(parse_header(text).modules, unit, compiled.frames[0], index=index)
    return _read(reply, lean, text, {name: line for name, (line, _) in compiled.places})


def statement_in_module(lean: Engine, unit: Unit, declaration: str) -> Statement | None:
    """Raises `Stop` if the module does not build. None if it lacks the declaration."""
    project = lean.workspace.project
    modules, parts = project.header(unit.path).modules, lean.parts_of(unit)
    reply = lean.statement(modules, unit, *parts, source=name_parts(declaration))
    return _read(reply, lean, project.text(unit.path), {})
