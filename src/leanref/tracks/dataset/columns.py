"""Which column of a table holds what."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from leanref.tracks.dataset.tables import Row, whole_characters


def _plain(column: str) -> str:
    return re.sub(r"[\s_-]+", "", column).casefold()


@dataclass(frozen=True)
class Role:
    what: str
    # How the user names the column, where its spelling does not show it.
    option: str | None
    # Groups of usual spellings, the surest first. Two columns from one group are ambiguous.
    spellings: tuple[str, ...]

    def matches(self, columns: Collection[str]) -> list[str]:
        for group in self.spellings:
            wanted = set(map(_plain, group.split()))
            if found := [column for column in columns if _plain(column) in wanted]:
                return found
        return []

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
    """A cell that should hold text, or a whole number as names can be. Empty if it holds nothing."""
    value = row.values.get(column) if column else None
    if not (value is None or type(value) in (str, int)):
        raise row.error(f"{column} should be text, not {json.dumps(value)[:40]}")
    text = "" if value is None else whole_characters(str(value))
    if required and not text.strip():
        raise row.error(f"{column} is {'empty' if column in row.values else 'missing'}")
    return text


def labels_of(value: Any) -> list[str]:
    """The groups that a cell puts its row in. A list, such as tags, gives several."""
    values = value if isinstance(value, list) and value else [value]
    texts = ("" if one in (None, []) else one if isinstance(one, str) else json.dumps(one) for one in values)
    return sorted({whole_characters(text).strip() for text in texts})


_NAMES = ("name problem_name theorem_name full_name", "problem_id task_id", "id", "uuid")

NAME = Role("a problem's name", "--name-column", _NAMES)
STATEMENT = Role(
    "the statement",
    "--statement-column",
    ("formal_statement lean4_statement lean_statement", "statement target theorem lean4_code lean_code"),
)
HEADER = Role("the header", "--header-column", ("header src_header lean_header", "imports"))
ANSWERED = Role("the target with its answers", None, ("answered_target",))
SPLIT = Role("the split", "--split-column", ("split",))
PROBLEM = Role("the problem's name", "--problem-column", (*_NAMES, "problem"))
COMPLETION = Role(
    "the completion",
    "--completion-column",
    (
        "completion completions",
        "response responses output outputs model_output model_outputs generation generations generated_text",
        "proof proofs proof_code full_code code solution solutions samples text",
    ),
)
