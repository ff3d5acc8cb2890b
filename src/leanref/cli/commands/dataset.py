"""`leanref dataset`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.dataset_flags import DatasetFlags, GiveAnswers, ProblemsPath
from leanref.render.terminal import say

group("dataset", "Datasets for `leanref eval`.", example="sample demo")


@command("dataset show", example="minif2f.jsonl --split test")
def show(flags: DatasetFlags, problems: ProblemsPath, give_answers: GiveAnswers = False) -> None:
    """Print the problems as `leanref eval` reads them, as JSON Lines: to prompt with, or to train on."""
    from leanref.settings import load_settings
    from leanref.tracks.dataset.problems import read_dataset

    dataset = read_dataset(problems, flags.layout(give_answers), load_settings())
    has_answers = any(problem.target.answered for problem in dataset.problems)
    for problem in dataset.problems:
        row = {"name": problem.name, "formal_statement": problem.target.text}
        row |= {"answered_target": problem.target.answered or ""} if has_answers else {}
        row |= {column: value for column, value in problem.columns.items() if column not in row}
        sys.stdout.buffer.write(json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n")
    for line in (*dataset.notes, f"{len(dataset.problems):,} problems"):
        say(line)


@command("dataset sample", example="demo")
def sample(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write a small dataset, and two provers' samples for it. They need no Mathlib."""
    from leanref.files.writing import write_folder
    from leanref.resources import SAMPLE_DATASET

    write_folder(folder, {path.name: path.read_bytes() for path in SAMPLE_DATASET.glob("*.*")})
    say(f"wrote {folder}; try `leanref eval {folder / 'problems.jsonl'} {folder / 'strong.jsonl'}`")
