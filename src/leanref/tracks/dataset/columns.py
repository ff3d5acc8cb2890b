"""Works out which column of a table holds what, and reads the values in its cells."""

import ast
import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from warnings import catch_warnings

from leanref.syntax.header import is_name, split_header
from leanref.tracks.dataset.tables import Row, whole_characters

# Matches a value as Python prints it, or a closing bracket. The second group is the space after it, if
# another value follows with no comma between.
_PRINTED_VALUE = re.compile(
    r"""("(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|[\]}]|None|nan|null)(\s++(?=["'\[{]|None|nan))?""",
    re.DOTALL,
)


@lru_cache(maxsize=1024)  # Every row has the same few column names.
def _normalised(column: str) -> str:
    return re.sub(r"[\s_-]+", "", column).casefold()


def plain_split(split: str) -> str:
    """`Test` and `test.` are the split `test`."""
    return unicodedata.normalize("NFKC", split).strip().rstrip(".").casefold()


@dataclass(frozen=True)
class ColumnRole:
    """Something that a column can hold, such as the statement, and the usual names for that column."""

    what: str
    # The flag with which the user can name the column, if it has none of the usual names.
    option: str | None
    # Groups of usual names, separated by spaces, the surest group first. It is an error if two columns match
    # the same group.
    spellings: tuple[str, ...]

    def matches(self, columns: Collection[str]) -> list[str]:
        for group in self.spellings:
            wanted = set(map(_normalised, group.split()))
            if found := [column for column in columns if _normalised(column) in wanted]:
                return found
        return []

    def knows(self, column: str, chosen: str | None = None) -> bool:
        return column == chosen or bool(self.matches([column]))

    def find(self, row: Row, chosen: str | None = None) -> str | None:
        if chosen is not None and chosen not in row.values:
            raise row.error(f"has no column {chosen!r}; {listed(row.values)}")
        found = self.matches(row.values) if chosen is None else [chosen]
        if len(found) > 1:
            cure = f"choose one with {self.option}" if self.option else "keep one of them"
            raise row.error(f"{' or '.join(found)} could hold {self.what}: {cure}; {listed(row.values)}")
        return found[0] if found else None

    def require(self, row: Row, chosen: str | None = None) -> str:
        if (found := self.find(row, chosen)) is None:
            cure = f"name it with {self.option}" if self.option else f"call it {self.spellings[0].split()[0]}"
            raise row.error(f"no column is known to hold {self.what}: {cure}; {listed(row.values)}")
        return found


def listed(columns: Collection[str]) -> str:
    names = [name[:60] for name in columns]
    return f"the columns are {', '.join(names[:40]) or 'none'}{', ...' * (len(names) > 40)}"


def text_in(row: Row, column: str | None, *, required: bool = False) -> str:
    """A cell as text, or "" if it is empty. A whole number is accepted too, since a name can be one."""
    value = row.values.get(column) if column else None
    if not (value is None or type(value) in (str, int)):
        raise row.error(f"{column} should be text, not {json.dumps(value)[:40]}")
    text = "" if value is None else whole_characters(str(value))
    if required and not text.strip():
        raise row.error(f"{column} is {'empty' if column in row.values else 'missing'}")
    return text


def _with_commas(token: re.Match[str]) -> str:
    return {"nan": "None", "null": "None"}.get(token[1], token[1]) + ("," if token[2] else "")


def value_in(cell: str) -> Any:
    """Parses a list or an object that was printed into a CSV cell, as JSON or by Python or NumPy.

    Returns None if the cell is none of these.
    """
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    # NumPy prints no commas. They are added first, or Python would join adjacent strings into one.
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        catch_warnings(action="ignore"),
    ):
        value = ast.literal_eval(_PRINTED_VALUE.sub(_with_commas, cell.strip()))
        return json.loads(json.dumps(value))
    return None


def answers_in(row: Row) -> list[str]:
    """The true answers that a row gives, one for each answer that its statement leaves open."""
    value = next((row.values[column] for column in ANSWER.matches(row.values)), None)
    if isinstance(value, str) and value.lstrip().startswith(("['", '["')) and row.is_text:
        value = value_in(value) or value
    values = value if isinstance(value, list) else [value]
    texts = [
        one if isinstance(one, str) else json.dumps(one, default=str) for one in values if one is not None
    ]
    return [whole_characters(text) for text in texts if text.strip()]


def header_in(row: Row, chosen: str | None = None) -> str:
    """A row's header, merged with its `imports` column, which may be lines of Lean or a list of modules."""
    header = text_in(row, chosen if chosen in row.values else HEADER.find(row, chosen))
    if chosen or not (column := IMPORTS.find(row)):
        return header
    if isinstance(modules := row.values[column], list):
        imports = "\n".join(f"import {one}" if is_name(str(one)) else str(one) for one in modules)
    else:
        imports = text_in(row, column)
    if imports.strip() in header:
        return header
    # Every import has to come before the first command.
    end = split_header(imports)[1]
    header_end = split_header(header)[1]
    parts = imports[:end], header[:header_end], imports[end:], header[header_end:]
    return "\n".join(part.strip() for part in parts if part.strip()) if header.strip() else imports


def labels_of(value: Any) -> list[str]:
    """The groups that a cell puts its row in. A list, such as tags, gives several."""
    values = value if isinstance(value, list) and value else [value]
    texts = ("" if one in (None, []) else one if isinstance(one, str) else json.dumps(one) for one in values)
    return sorted({whole_characters(text).strip() for text in texts})


_NAMES = ("name problem_name theorem_name full_name", "problem_id task_id")

NAME = ColumnRole("a problem's name", "--name-column", (*_NAMES, "id", "uuid"))
STATEMENT = ColumnRole(
    "the statement",
    "--statement-column",
    ("formal_statement lean4_statement lean_statement", "statement target theorem lean4_code lean_code"),
)
HEADER = ColumnRole("the header", "--header-column", ("header src_header lean_header",))
IMPORTS = ColumnRole("the imports", "--header-column", ("imports",))
ANSWER = ColumnRole("the true answer", None, ("answer", "answers"))
ANSWERED = ColumnRole("the target with its answers", None, ("answered_target",))
SPLIT = ColumnRole("the split", "--split-column", ("split",))
# `origin_problem_id` comes first because Goedel-Prover's `problem_id` differs for each sample. `custom_id`
# comes before `id` because a batch API gives each request an `id` of its own.
PROBLEM = ColumnRole(
    "the problem's name",
    "--problem-column",
    ("origin_problem_id", *_NAMES, "problem", "custom_id", "id", "uuid"),
)
COMPLETION = ColumnRole(
    "the completion",
    "--completion-column",
    (
        "completion completions",
        "response responses output outputs model_output model_outputs generation generations generated_text",
        "choices",
        "proof proofs proof_code full_code code solution solutions samples text",
        "messages conversations conversation",
    ),
)
