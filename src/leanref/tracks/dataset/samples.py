"""Reads a prover's samples, and matches each row to a problem. A row has one completion or a list of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.files.tree import list_files
from leanref.tracks.dataset.columns import COMPLETION, PROBLEM, SPLIT, STATEMENT, plain_split, text_in
from leanref.tracks.dataset.completions import completions_in
from leanref.tracks.dataset.problems import Dataset, DatasetProblem
from leanref.tracks.dataset.tables import TABLE_SUFFIXES, Row, read_table
from leanref.tracks.dataset.targets import last_statement

_MAX_PROBLEMS = 20
# Each request of a batch needs an id of its own, so people add the sample's number to the problem's name.
_REQUEST_ID = "custom_id"
_SAMPLE_NUMBER = re.compile(r"[-_#:/|. ]{1,2}(?:(?:sample|attempt|run|s|g)[-_]?)?\d{1,9}\Z")


@dataclass(frozen=True)
class SampleRow:
    # The index of the row's problem in `Dataset.problems`. None if the problem is in another split.
    problem: int | None
    completions: list[str]
    # The row's other columns.
    columns: dict[str, Any]


class _Names:
    """Finds the problem that a row means."""

    def __init__(self, dataset: Dataset) -> None:
        self._problems = [*dataset.problems, *dataset.others]
        self._places = {problem.name: place for place, problem in enumerate(self._problems)}
        self._aliases = defaultdict(list)
        for place, problem in enumerate(self._problems):
            for alias in problem.aliases:
                self._aliases[alias].append(place)
        # `_are_numbered` says that some request id so far was surely a name plus a sample number.
        # `_ambiguous_id` is an id that could be read either way. Seeing both is an error.
        self._are_numbered, self._ambiguous_id = False, ""

    def __contains__(self, name: str) -> bool:
        return name in self._places or name in self._aliases

    def _name_in_request_id(self, row: Row, request: str) -> str:
        name = _SAMPLE_NUMBER.sub("", request)
        if name != request and name in self:
            self._are_numbered |= request not in self
            self._ambiguous_id = request if request in self else self._ambiguous_id
        if self._are_numbered and (doubtful := self._ambiguous_id):
            self._ambiguous_id = ""
            raise row.error(
                f"{doubtful!r} could be a problem, or a numbered sample of another; write ids as NAME:1"
            )
        return name if request not in self and name in self else request

    def place(self, row: Row, column: str) -> int:
        name = text_in(row, column, required=True).strip()
        name = self._name_in_request_id(row, name) if column == _REQUEST_ID else name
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
    split = plain_split(text_in(row, SPLIT.find(row)))
    stated = [text for column in STATEMENT.matches(row.values) if (text := text_in(row, column))]
    return split in ("", plain_split(problem.split)) and all(
        last_statement(text) == last_statement(problem.target.text) for text in stated
    )


def _files(paths: Sequence[Path]) -> list[Path]:
    """Expands each folder to the tables in it, at any depth, with `part-2` before `part-10`."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [path]
        if path.is_dir():
            names = sorted(list_files(path), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
            if not (found := [path / name for name in names if name.lower().endswith(TABLE_SUFFIXES)]):
                raise InputError(Problem("has no file of JSON Lines, JSON, CSV or Parquet", str(path)))
        for file in found:
            if file.resolve() in files:
                raise InputError(Problem("is given twice, so its samples would count twice", str(file)))
            files[file.resolve()] = file
    return list(files.values())


class SampleFile:
    """The samples of one file, or of several files and folders in turn."""

    def __init__(
        self,
        paths: Path | Sequence[Path],
        dataset: Dataset,
        problem_column: str | None,
        completion_column: str | None,
    ):
        self._dataset, self._names = dataset, _Names(dataset)
        self._chosen = problem_column, completion_column
        self.files = _files([paths] if isinstance(paths, Path) else paths)
        # The columns that the first file uses, set once it is read. Other files may name theirs differently.
        self.problem_column, self.completion_column = "", ""

    def _rows(self, path: Path) -> Iterator[Row]:
        for row in read_table(
            path, self._dataset.max_row_mb, lambda name: PROBLEM.knows(name, self._chosen[0])
        ):
            if PROBLEM.matches(row.values) or not any(key in self._names for key in row.values):
                yield row
                continue
            for name, value in row.values.items():  # An object whose keys are the problems' names.
                is_row = isinstance(value, dict) and COMPLETION.matches(value)
                yield replace(
                    row, values={**value, "name": name} if is_row else {"name": name, "completion": value}
                )

    def _columns(self, first: Row) -> tuple[str, str]:
        # A column named `problem` may hold the problem in prose. The name is then in another column, such as
        # `id`.
        in_words = {
            column
            for column, value in first.values.items()
            if column.casefold() == "problem"
            and " " in str(value).strip()
            and str(value).strip() not in self._names
        }
        others = {column: None for column in first.values if column not in in_words}
        named = replace(first, values=others) if PROBLEM.matches(others) and not self._chosen[0] else first
        columns = PROBLEM.require(named, self._chosen[0]), COMPLETION.require(first, self._chosen[1])
        if not self.problem_column:
            self.problem_column, self.completion_column = columns
        return columns

    def _samples(self, path: Path, problems: Problems) -> Iterator[SampleRow]:
        own = None
        for row in self._rows(path):
            own, found = own or self._columns(row), None
            with problems.collect():
                found = self._names.place(row, own[0]), completions_in(row, own[1])
            if len(problems) >= _MAX_PROBLEMS:
                return
            if found:
                columns = {key: value for key, value in row.values.items() if key not in own}
                yield SampleRow(
                    found[0] if found[0] < len(self._dataset.problems) else None, found[1], columns
                )
        if own is None:
            raise InputError(Problem("has no rows", str(path)))

    def __iter__(self) -> Iterator[SampleRow]:
        """Yields the good rows. If any were bad, it then raises `InputError` with the first few problems."""
        problems = Problems()
        for path in self.files:
            if len(problems) < _MAX_PROBLEMS:
                with problems.collect():
                    yield from self._samples(path, problems)
        problems.refuse()
