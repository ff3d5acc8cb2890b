"""A dataset's problems, from a table or from Lean files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import json_line, lf, sha256
from leanref.files.reading import decode, read_file
from leanref.files.tree import list_files
from leanref.lean.project.files import LAKEFILES
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.tracks.dataset.columns import ANSWERED, HEADER, NAME, SPLIT, STATEMENT, text_in
from leanref.tracks.dataset.lean_files import open_theorems
from leanref.tracks.dataset.tables import read_table
from leanref.tracks.dataset.targets import Target, make_target, theorem_name


@dataclass(frozen=True)
class Layout:
    """What the user has said of a dataset. The rest is told from the dataset itself."""

    name_column: str | None = None
    statement_column: str | None = None
    header_column: str | None = None
    split_column: str | None = None
    splits: Sequence[str] = ()
    # The text to use in place of every problem's header.
    header: str | None = None
    give_answers: bool = False


@dataclass(slots=True)
class DatasetProblem:
    name: str
    target: Target
    split: str = ""
    columns: dict[str, Any] = field(default_factory=dict)
    # What else a sample may call it.
    aliases: tuple[str, ...] = ()


def problem_sha256(problem: DatasetProblem) -> str:
    return sha256(json_line([problem.target.text, problem.target.answered]))


@dataclass(frozen=True)
class Dataset:
    # Those of the chosen splits, in the dataset's order.
    problems: list[DatasetProblem]
    # The problems of other splits, whose samples are passed over.
    others: list[DatasetProblem]
    columns: list[str]
    # The largest row that a file of its samples may have.
    max_row_mb: int


def _from_table(path: Path, layout: Layout, settings: Settings) -> Iterator[DatasetProblem]:
    statement = None
    for row in read_table(path, settings.max_request_mb):
        if statement is None:
            statement = STATEMENT.require(row, layout.statement_column)
            name, split = NAME.find(row, layout.name_column), SPLIT.find(row, layout.split_column)
        # A row of JSON may leave these out.
        header = (
            layout.header_column
            if layout.header_column in row.values
            else HEADER.find(row, layout.header_column)
        )
        answered = ANSWERED.find(row)
        text = text_in(row, statement, required=True)
        stated_name = theorem_name(text)
        own_name = text_in(row, name, required=True).strip() if name else stated_name
        if own_name is None:
            own_name = NAME.require(row)
        target = make_target(
            text, text_in(row, header), new_header=layout.header, answered=text_in(row, answered)
        )
        columns = {
            key: row.values[key] for key in row.values if key not in (name, statement, header, answered)
        }
        aliases = (stated_name,) if stated_name and stated_name != own_name else ()
        yield DatasetProblem(own_name, target, text_in(row, split).strip(), columns, aliases)


def _from_lean(path: Path, layout: Layout, settings: Settings) -> Iterator[DatasetProblem]:
    root, names = (path, list_files(path)) if path.is_dir() else (path.parent, [path.name])
    limit = settings.max_lean_file_mb * MIB
    for file in map(Path, names):
        if file.suffix.lower() != ".lean" or file.name in LAKEFILES:
            continue
        theorems = list(open_theorems(lf(decode(read_file(root / file, limit), str(root / file)))))
        place, folder = file.with_suffix("").as_posix(), file.parts[0] if file.parent.name else ""
        for theorem in theorems:
            command = theorem.command
            is_the_file = len(theorems) == 1 and not command.namespace
            name = file.stem if is_the_file else command.name or place
            aliases = {command.name or name, command.written_name or name}
            aliases |= {file.stem, place, file.as_posix()} if len(theorems) == 1 else set()
            columns = {"file": file.as_posix(), "folder": folder}
            columns |= {"category": theorem.category} if theorem.category else {}
            target = make_target(theorem.statement, new_header=layout.header)
            yield DatasetProblem(name, target, folder, columns, tuple(sorted(aliases - {name})))


def _number_namesakes(problems: Sequence[DatasetProblem]) -> None:
    """ProofNet has different problems of one name. They become NAME#1, NAME#2 and so on."""
    counts, seen = Counter(problem.name for problem in problems), defaultdict[str, int](int)
    for problem in problems:
        if counts[name := problem.name] > 1:
            seen[name] += 1
            while (numbered := f"{name}#{seen[name]}") in counts:
                seen[name] += 1
            problem.name, problem.aliases = numbered, (name, *problem.aliases)


def read_dataset(
    path: Path, layout: Layout, settings: Settings, keep: Collection[str] | None = None
) -> Dataset:
    """`keep` names the columns to hold in memory, if not all are wanted."""
    is_lean = path.is_dir() or path.suffix.lower() == ".lean"
    limit = settings.max_lean_file_mb
    distinct: dict[tuple[str, Target, str], DatasetProblem] = {}
    columns: dict[str, None] = {}
    for problem in (_from_lean if is_lean else _from_table)(path, layout, settings):
        if len(problem.target.text.encode()) > limit * MIB:
            raise TooLarge(Problem(f"{problem.name} is larger than the limit of {limit} MiB", str(path)))
        columns |= dict.fromkeys(problem.columns)
        if keep is not None:
            problem.columns = {key: value for key, value in problem.columns.items() if key in keep}
        if layout.give_answers and problem.target.answered:
            problem.target = Target(problem.target.answered)
        # Some tables repeat a problem, as once for each step of its proof.
        distinct.setdefault((problem.name, problem.target, problem.split), problem)
    if not (problems := list(distinct.values())):
        raise InputError(Problem("has no theorem with a `sorry`" if is_lean else "has no rows", str(path)))
    _number_namesakes(problems)
    splits = sorted({problem.split for problem in problems} - {""})
    if unknown := [split for split in layout.splits if split not in splits]:
        have = f"its splits are {', '.join(splits[:40])}" if splits else "it has no column named split"
        raise InputError(Problem(f"has no split {unknown[0]!r}; {have}", str(path)))
    chosen = set(layout.splits or ["", *splits])
    return Dataset(
        [problem for problem in problems if problem.split in chosen],
        [problem for problem in problems if problem.split not in chosen],
        list(columns),
        settings.max_request_mb,
    )
