"""`leanref compare`."""

from typing import Annotated, Literal

import typer

from leanref.cli.app import command
from leanref.cli.dataset_flags import Ks, read_ks
from leanref.cli.flags import JsonFlag, Server
from leanref.errors import InputError
from leanref.render.columns import print_json


@command("compare", example="before after --format markdown")
def compare(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN RUN...", help="Result folders or files, or job ids.")
    ],
    k: Ks = None,
    form: Annotated[Literal["table", "markdown", "json"], typer.Option("--format")] = "table",
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """Rank runs of any one track, with intervals and paired differences.

    Runs on different tasks, or under different policies or environments, are refused.
    """
    from leanref.cli.results import read_result
    from leanref.render.leaderboard import print_markdown, print_table
    from leanref.scoring import comparison
    from leanref.workflows.evaluation.standings import standing

    if len(runs) < 2:
        raise InputError("give at least two runs to compare")
    names = [
        f"{run} ({runs[:place].count(run) + 1})" if run in runs[:place] else run
        for place, run in enumerate(runs)
    ]
    ks = read_ks(k)
    found = comparison.compare(
        [standing(name, read_result(run, server), ks) for name, run in zip(names, runs, strict=True)]
    )
    {"table": print_table, "markdown": print_markdown, "json": print_json}["json" if as_json else form](found)
