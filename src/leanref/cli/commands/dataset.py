"""`leanref dataset`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.dataset_flags import (
    GiveAnswers,
    HeaderColumn,
    HeaderFile,
    NameColumn,
    ProblemsPath,
    SplitColumn,
    Splits,
    StatementColumn,
    read_header,
)
from leanref.render.terminal import say


def show(
    problems: ProblemsPath,
    split: Splits = None,
    header: HeaderFile = None,
    give_answers: GiveAnswers = False,
    name_column: NameColumn = None,
    statement_column: StatementColumn = None,
    header_column: HeaderColumn = None,
    split_column: SplitColumn = None,
) -> None:
    """Print the problems as `leanref eval` reads them, as JSON Lines: to prompt with, or to train on."""
    from leanref.settings import load_settings
    from leanref.tracks.dataset.problems import Layout, read_dataset

    columns = name_column, statement_column, header_column, split_column
    dataset = read_dataset(
        problems, Layout(*columns, split or (), read_header(header), give_answers), load_settings()
    )
    has_answers = any(problem.target.answered for problem in dataset.problems)
    for problem in dataset.problems:
        row = {"name": problem.name, "formal_statement": problem.target.text}
        row |= {"answered_target": problem.target.answered or ""} if has_answers else {}
        row |= {column: value for column, value in problem.columns.items() if column not in row}
        sys.stdout.buffer.write(json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n")
    say(f"{len(dataset.problems):,} problems")


def sample(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write a small dataset, and two provers' samples for it. They need no Mathlib."""
    from leanref.files.writing import write_folder
    from leanref.resources import SAMPLE_DATASET

    write_folder(folder, {path.name: path.read_bytes() for path in SAMPLE_DATASET.glob("*.*")})
    say(f"wrote {folder}; try `leanref eval {folder / 'problems.jsonl'} {folder / 'strong.jsonl'}`")


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    group.command(epilog="Example: leanref dataset show minif2f.jsonl --split test")(show)
    group.command(epilog="Example: leanref dataset sample demo")(sample)
    app.add_typer(
        group,
        name="dataset",
        help="Datasets for `leanref eval`.",
        epilog="Example: leanref dataset sample demo",
    )
