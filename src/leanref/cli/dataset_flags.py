"""The flags that say how to read a dataset."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.errors import InputError

ProblemsPath = Annotated[
    Path,
    typer.Argument(metavar="PROBLEMS", help="JSON Lines, JSON, CSV, Parquet, or a folder of .lean files."),
]
Splits = Annotated[
    list[str] | None, typer.Option("--split", metavar="NAME", help="Only this split. May be repeated.")
]
HeaderFile = Annotated[
    Path | None, typer.Option("--header", metavar="FILE", help="Lean text to use as every problem's header.")
]
GiveAnswers = Annotated[
    bool,
    typer.Option("--give-answers", help="Put known answers into the statements, and ask only for proofs."),
]
NameColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The problems' names.")]
StatementColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="The problems' statements.")]
HeaderColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="What goes before each statement.")]
SplitColumn = Annotated[str | None, typer.Option(metavar="COLUMN", help="What --split chooses by.")]
Ks = Annotated[str | None, typer.Option("--k", metavar="K,K...", help="The k of pass@k, such as 1,8,32.")]


def read_header(path: Path | None) -> str | None:
    from leanref.files.reading import decode, read_file

    return decode(read_file(path), str(path)) if path else None


def read_ks(flag: str | None) -> list[int]:
    words = (flag or "").replace(",", " ").split()
    if flag is not None and not (
        words and all(word.isdecimal() and 0 < int(word[:10]) < 10**9 for word in words)
    ):
        raise InputError(f"--k {flag!r}: write whole numbers from 1, such as 1,8,32")
    return sorted(set(map(int, words)))
