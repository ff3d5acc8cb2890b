"""A prover's samples: rows of a problem's name and one completion, or a list of them."""

import ast
import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.tracks.dataset.columns import COMPLETION, PROBLEM, SPLIT, STATEMENT, text_in
from leanref.tracks.dataset.problems import Dataset, DatasetProblem
from leanref.tracks.dataset.tables import Row, read_table, whole_characters
from leanref.tracks.dataset.targets import make_target

_MAX_PROBLEMS = 20


@dataclass(frozen=True)
class SampleRow:
    # Its place in the dataset's `problems`; None for one of another split.
    problem: int | None
    completions: list[str]
    # The row's other columns.
    columns: dict[str, Any]


def completion_text(value: Any) -> str | None:
    """The text of a completion, which may be a chat message or a conversation. None if it is neither."""
    if value is None or isinstance(value, str):
        return whole_characters(value or "")
    if _is_conversation(value):
        said = [message for message in value if message["role"] == "assistant"]
        return completion_text(said[-1]) if said else ""
    if isinstance(value, dict) and value.keys() & {"content", "text"}:
        content = value.get("content", value.get("text"))
        if isinstance(content, list) and all(isinstance(part, dict) for part in content):
            content = "".join(str(part.get("text") or "") for part in content)
        return completion_text(content)
    return None


def _is_conversation(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(one, dict) and "role" in one for one in value)
    )


def _list_in(cell: str) -> Any:
    """CSV has no lists, so one is written there as JSON or, by pandas, as Python."""
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(cell)
    return None


def _completions(row: Row, column: str) -> list[str]:
    if column not in row.values:
        raise row.error(f"{column} is missing")
    value = row.values[column]
    if isinstance(value, str) and value.startswith(("['", '["', "[{", "[[", "[]")):
        parsed = _list_in(value)
        if isinstance(parsed, list) and all(isinstance(one, str | dict | list | None) for one in parsed):
            value = parsed
    # Messages that are all the assistant's are the choices of one request, and not a conversation.
    is_one = not isinstance(value, list) or (
        _is_conversation(value) and any(message["role"] != "assistant" for message in value)
    )
    texts = list(map(completion_text, [value] if is_one else value))
    if None in texts:
        raise row.error(f"{column} should be text or a list of texts, not {json.dumps(value)[:40]}")
    return [text or "" for text in texts]


class _Names:
    """Finds the problem that a row means."""

    def __init__(self, dataset: Dataset) -> None:
        self._problems = [*dataset.problems, *dataset.others]
        self._places = {problem.name: place for place, problem in enumerate(self._problems)}
        self._aliases = defaultdict(list)
        for place, problem in enumerate(self._problems):
            for alias in problem.aliases:
                self._aliases[alias].append(place)

    def __contains__(self, name: str) -> bool:
        return name in self._places or name in self._aliases

    def place(self, row: Row, column: str) -> int:
        name = text_in(row, column, required=True).strip()
        if name in self._places:
            return self._places[name]
        if name not in self._aliases:
            near = get_close_matches(name[:200], list(self._places)[:5000], 1)
            raise row.error(
                f"no problem is named {name[:200]!r}" + "".join(f"; is it {one!r}?" for one in near)
            )
        places = self._aliases[name]
        if len(fitting := [at for at in places if len(places) == 1 or _fits(row, self._problems[at])]) == 1:
            return fitting[0]
        names = ", ".join(self._problems[at].name for at in places[:10])
        raise row.error(
            f"{name!r} could be {names}; write one of those, or add the problem's formal_statement"
        )


def _fits(row: Row, problem: DatasetProblem) -> bool:
    """Whether the problem has the split and the statement that the row repeats, if it does."""
    split = text_in(row, SPLIT.find(row)).strip()
    stated = [text for column in STATEMENT.matches(row.values) if (text := text_in(row, column))]
    return split in ("", problem.split) and all(
        problem.target.text.endswith(make_target(text, new_header="").text) for text in stated
    )


def _rows(path: Path, names: _Names, max_mb: int) -> Iterator[Row]:
    for row in read_table(path, max_mb):
        # An object whose keys are the problems' names.
        if not PROBLEM.matches(row.values) and any(key in names for key in row.values):
            for name, value in row.values.items():
                yield Row({"name": name, "completion": value}, row.file, row.line)
        else:
            yield row


class SampleFile:
    def __init__(
        self, path: Path, dataset: Dataset, problem_column: str | None, completion_column: str | None
    ):
        self._names, self._chosen = _Names(dataset), len(dataset.problems)
        rows = _rows(path, self._names, dataset.max_row_mb)
        if (first := next(rows, None)) is None:
            raise InputError(Problem("has no rows", str(path)))
        self._rows = chain([first], rows)
        self.problem_column = PROBLEM.require(first, problem_column)
        self.completion_column = COMPLETION.require(first, completion_column)

    def __iter__(self) -> Iterator[SampleRow]:
        """Raises at the end if any row was bad, with the first few."""
        problems, own = Problems(), (self.problem_column, self.completion_column)
        with problems.collect():
            for row in self._rows:
                found = None
                with problems.collect():
                    found = self._names.place(row, own[0]), _completions(row, own[1])
                if len(problems) >= _MAX_PROBLEMS:
                    break
                if found:
                    columns = {key: value for key, value in row.values.items() if key not in own}
                    yield SampleRow(found[0] if found[0] < self._chosen else None, found[1], columns)
        problems.refuse()
