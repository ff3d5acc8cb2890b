"""The flags that say how to read a dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.errors import InputError

if TYPE_CHECKING:
    from leanref.tracks.dataset.problems import DatasetLayout

ProblemsPath = Annotated[
    Path,
    typer.Argument(metavar="PROBLEMS", help="JSON Lines, JSON, CSV, Parquet, or a folder of .lean files."),
]
GiveAnswers = Annotated[
    bool,
    typer.Option("--give-answers", help="Put known answers into the statements, and ask only for proofs."),
]
Ks = Annotated[str | None, typer.Option("--k", metavar="K,K...", help="The k of pass@k, such as 1,8,32.")]


@dataclass(frozen=True)
class DatasetFlags:
    split: Annotated[
        list[str] | None, typer.Option("--split", metavar="NAME", help="Only this split. May be repeated.")
    ] = None
    header: Annotated[
        Path | None,
        typer.Option("--header", metavar="FILE", help="Lean text to use as every problem's header."),
    ] = None
    name_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with the problems' names.")
    ] = None
    statement_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with the problems' statements.")
    ] = None
    header_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with what goes before each statement.")
    ] = None
    split_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that --split chooses by.")
    ] = None

    def name_of(self, problems: Path) -> str:
        from leanref.tracks.dataset.problems import dataset_name

        return dataset_name(problems.resolve().stem, self.split or ())

    def layout(self, give_answers: bool) -> "DatasetLayout":
        from leanref.files.reading import decode, read_file
        from leanref.tracks.dataset.problems import DatasetLayout

        header = decode(read_file(self.header), str(self.header)) if self.header else None
        columns = self.name_column, self.statement_column, self.header_column, self.split_column
        return DatasetLayout(*columns, self.split or (), header, give_answers)


def read_ks(flag: str | None) -> list[int]:
    words = (flag or "").replace(",", " ").split()
    if flag is not None and not (
        words and all(word.isdecimal() and 0 < int(word[:10]) < 10**9 for word in words)
    ):
        raise InputError(f"--k {flag!r}: write whole numbers from 1, such as 1,8,32")
    return sorted(set(map(int, words)))
