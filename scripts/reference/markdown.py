"""Markdown for what the pages share: tables, docstrings and the fields of a pydantic model."""

import ast
import inspect
import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

ROOT = Path(__file__).resolve().parents[2]


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    # GitHub ends a cell at any bar, and MkDocs shows the backslash of one that is escaped inside code.
    cells = ([" ".join(cell.replace("|", "/").split()) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def prose(docstring: str | None) -> str:
    """A docstring as Markdown, in which a flag such as --json is shown as code."""
    parts = inspect.cleandoc(docstring or "").split("`")
    parts[::2] = [re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", part) for part in parts[::2]]
    return "`".join(parts)


@cache
def _attribute_docstrings(model: type) -> dict[str, str]:
    """The text below each field, in the class or the classes that it extends."""
    found = {}
    for owner in reversed([one for one in model.__mro__ if one.__module__.startswith("leanref")]):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for field, after in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                found[field.target.id] = after.value.value
    return found


def description(model: type[BaseModel], name: str) -> str:
    field = model.model_fields[name]
    text = prose(field.description or _attribute_docstrings(model).get(name))
    if get_origin(field.annotation) is Literal and not field.description:
        values = [f"`{value}`" for value in get_args(field.annotation)]
        if not any(value in text for value in values):
            text += f" It is {' or '.join(values)}." if len(values) < 4 else f" One of {', '.join(values)}."
    return text


def default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    if field.default_factory or isinstance(value, BaseModel) or value in (None, "", (), [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def fields(model: type[BaseModel], without: Collection[str] = ()) -> str:
    """The fields of a file or a request that users write."""
    shown = {name: field for name, field in model.model_fields.items() if name not in without}
    rows = ((f"`{name}`", default(field), description(model, name)) for name, field in shown.items())
    return table(["Field", "Default", "Meaning"], rows)


def written_fields(model: type[BaseModel]) -> str:
    """The fields of a file that leanref writes, whose defaults mean nothing to a reader."""
    return table(["Field", "Meaning"], ((f"`{one}`", description(model, one)) for one in model.model_fields))
