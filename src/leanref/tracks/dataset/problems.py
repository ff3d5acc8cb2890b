"""Reads a dataset's problems from a table or from Lean files. Start at `read_dataset`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import json_line, sha256
from leanref.files.tree import list_files
from leanref.lean.project.files import LAKEFILES
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.syntax.scanner import PROOFS
from leanref.tracks.dataset.benchmarks import StatedProblem, benchmark_problems, lean_text
from leanref.tracks.dataset.columns import (
    ANSWERED,
    HEADER,
    IMPORTS,
    NAME,
    SPLIT,
    STATEMENT,
    answers_in,
    header_in,
    plain_split,
    text_in,
)
from leanref.tracks.dataset.lean_files import open_theorems
from leanref.tracks.dataset.tables import Row, read_table
from leanref.tracks.dataset.targets import ALL_HOLES, Target, make_target, theorem_names


@dataclass(frozen=True)
class DatasetLayout:
    """What the user has said about how to read a dataset. The rest is inferred from the dataset itself."""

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
    # Other names by which a sample may refer to this problem.
    aliases: tuple[str, ...] = ()


def problem_sha256(problem: DatasetProblem) -> str:
    return sha256(json_line([problem.target.text, problem.target.answered]))


@dataclass(frozen=True)
class Dataset:
    # The problems of the chosen splits, in the dataset's order.
    problems: list[DatasetProblem]
    # The problems of other splits, whose samples are passed over.
    others: list[DatasetProblem]
    columns: list[str]
    # The largest row that a file of its samples may have.
    max_row_mb: int
    # Notes for the user on how the dataset was read, such as which files gave no problem.
    notes: Sequence[str] = ()
    # The toolchain that a `lean-toolchain` file near the dataset names, if there is one.
    toolchain: str | None = None


def target_in(row: Row, statement: str, layout: DatasetLayout) -> Target:
    """Builds the target for a row. `statement` is the name of the column that holds the statement."""
    text, header = text_in(row, statement, required=True), header_in(row, layout.header_column)
    answered = text_in(row, ANSWERED.find(row))
    try:
        return make_target(text, header, new_header=layout.header, answered=answered, answers=answers_in(row))
    except InputError as error:
        raise row.error(str(error)) from None


def _some(names: Sequence[str]) -> str:
    return f"{len(names):,} ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"


def _from_table(
    path: Path, layout: DatasetLayout, settings: Settings, notes: list[str]
) -> Iterator[DatasetProblem]:
    statement, trimmed = None, list[str]()
    for row in read_table(
        path, settings.max_request_mb, lambda one: STATEMENT.knows(one, layout.statement_column)
    ):
        if statement is None:
            statement, name = (
                STATEMENT.require(row, layout.statement_column),
                NAME.find(row, layout.name_column),
            )
            SPLIT.find(row, layout.split_column)
        # A row of JSON may leave out its split and its header.
        split = layout.split_column or SPLIT.find(row)
        target, stated = target_in(row, statement, layout), theorem_names(text_in(row, statement))
        stated_name = stated[-1] if stated else None
        own_name = text_in(row, name, required=True).strip() if name else stated_name
        if own_name is None:
            own_name = NAME.require(row)
        headers = [layout.header_column] if layout.header_column else [HEADER.find(row), IMPORTS.find(row)]
        read = (name, statement, *headers, ANSWERED.find(row))
        columns = {key: value for key, value in row.values.items() if key not in read}
        aliases = (stated_name,) if stated_name and stated_name != own_name else ()
        yield DatasetProblem(own_name, target, text_in(row, split).strip(), columns, aliases)
        if stated[1:] and not set(stated) <= set(theorem_names(target.text)):
            trimmed.append(own_name)
    if trimmed:
        notes.append(
            f"problems read without an unproved theorem that their last one does not need: {_some(trimmed)}; "
            f"to keep those, add the line `{ALL_HOLES}`"
        )


def _in_file(root: Path, file: Path, own_name: str, settings: Settings) -> Iterator[StatedProblem]:
    """Yields the problems of one Lean file. `own_name` names the problem if the file has only one."""
    text, place = lean_text(file, settings), file.relative_to(root)
    of_file = (own_name, file.stem, place.with_suffix("").as_posix(), place.as_posix())
    if ALL_HOLES in text:
        yield StatedProblem(own_name, file, text, aliases=of_file)
        return
    found = list(open_theorems(text))
    theorems = [one for one in found if one.command.keyword in PROOFS] or found
    for one in found:
        command, is_the_file = one.command, len(theorems) == 1 and one is theorems[0]
        name = own_name if is_the_file and not command.namespace else command.name or of_file[2]
        # ProofNet's own table puts the file's name before the exercise's.
        in_table = f"{file.stem.replace('-', '_')}_{name}"
        aliases = (
            command.name or name,
            command.written_name or name,
            *(of_file if is_the_file else [in_table]),
        )
        yield StatedProblem(
            name, file, one.statement, {"category": one.category} if one.category else {}, aliases=aliases
        )


def _from_lean(
    path: Path, layout: DatasetLayout, settings: Settings, notes: list[str]
) -> Iterator[DatasetProblem]:
    root, names = (path, list_files(path)) if path.is_dir() else (path.parent, [path.name])
    files = [root / name for name in names]
    sources = [file for file in files if file.suffix.lower() == ".lean" and file.name not in LAKEFILES]
    if not (found := benchmark_problems(files, settings)):
        stems, folders = Counter(file.stem for file in sources), Counter(file.parent for file in sources)
        for file in sources:
            # The folder names the problem when the files share a name, as in `alpha/task.lean` and
            # `beta/task.lean`.
            is_the_folder = stems[file.stem] > 1 and folders[file.parent] == 1 and file.parent != root
            found += _in_file(root, file, file.parent.name if is_the_folder else file.stem, settings)
        if unused_files := sorted(set(sources) - {one.file for one in found}):
            unused_names = [file.relative_to(root).as_posix() for file in unused_files]
            notes.append(f"files that leave nothing to prove, and give no problem: {_some(unused_names)}")
    elif others := len(sources) - len(found):
        notes.append(f"Lean files that the benchmark does not list as problems: {others:,}")
    for one in found:
        place = one.file.relative_to(root)
        folder = place.parts[0] if place.parent.name else ""
        try:
            target = make_target(one.text, new_header=layout.header, answers=one.answers, is_trimmed=True)
        except InputError as error:
            raise InputError(Problem(str(error), str(one.file))) from None
        columns = {"file": place.as_posix(), "folder": folder, **one.columns}
        yield DatasetProblem(one.name, target, folder, columns, tuple(sorted({*one.aliases} - {one.name})))


def _toolchain(path: Path, settings: Settings) -> str | None:
    path = path.resolve()
    near = (folder / "lean-toolchain" for folder in (path, *path.parents[:2]))
    return next((lean_text(file, settings).strip()[:100] for file in near if file.is_file()), None)


def _number_namesakes(problems: Sequence[DatasetProblem]) -> None:
    """Renames problems that share a name, as some in ProofNet do, to NAME#1, NAME#2 and so on."""
    counts, seen = Counter(problem.name for problem in problems), defaultdict[str, int](int)
    for problem in problems:
        if counts[name := problem.name] > 1:
            seen[name] += 1
            while (numbered := f"{name}#{seen[name]}") in counts:
                seen[name] += 1
            problem.name, problem.aliases = numbered, (name, *problem.aliases)


def read_dataset(
    path: Path, layout: DatasetLayout, settings: Settings, keep: Collection[str] | None = None
) -> Dataset:
    """Reads a dataset. If `keep` is given, only those extra columns are held in memory."""
    is_lean = path.is_dir() or path.suffix.lower() == ".lean"
    limit = settings.max_lean_file_mb
    distinct: dict[tuple[str, Target, str], DatasetProblem] = {}
    columns: dict[str, None] = {}
    notes: list[str] = []
    for problem in (_from_lean if is_lean else _from_table)(path, layout, settings, notes):
        if len(problem.target.text.encode()) > limit * MIB:
            raise TooLarge(Problem(f"{problem.name} is larger than the limit of {limit} MiB", str(path)))
        columns |= dict.fromkeys(problem.columns)
        if keep is not None:
            problem.columns = {key: value for key, value in problem.columns.items() if key in keep}
        if layout.give_answers and problem.target.answered:
            problem.target = Target(problem.target.answered)
        # Some tables repeat a problem, for example once for each step of its proof. Only the first is kept.
        distinct.setdefault((problem.name, problem.target, problem.split), problem)
    if not (problems := list(distinct.values())):
        raise InputError(Problem("has no theorem with a `sorry`" if is_lean else "has no rows", str(path)))
    _number_namesakes(problems)
    splits = sorted({plain_split(problem.split) for problem in problems} - {""})
    if unknown := [split for split in layout.splits if plain_split(split) not in splits]:
        have = f"its splits are {', '.join(splits[:40])}" if splits else "it has no column named split"
        raise InputError(Problem(f"has no split {unknown[0]!r}; {have}", str(path)))
    chosen = {plain_split(split) for split in layout.splits or ["", *splits]}
    return Dataset(
        [problem for problem in problems if plain_split(problem.split) in chosen],
        [problem for problem in problems if plain_split(problem.split) not in chosen],
        list(columns),
        settings.max_request_mb,
        notes,
        _toolchain(path, settings),
    )


def dataset_name(file_stem: str, splits: Iterable[str]) -> str:
    """The default name of a dataset's leaderboard. It includes the splits, since each has other problems."""
    return "-".join([file_stem[:150], *sorted(set(splits))])[:200]
