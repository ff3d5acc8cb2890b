"""`leanref compare`."""

import sys
from typing import Annotated, Literal

import typer

from leanref.cli.app import command
from leanref.cli.dataset_flags import Ks, read_ks
from leanref.cli.flags import JsonFlag, QueueFlags, Server
from leanref.errors import InputError
from leanref.render.columns import print_json


@command("compare", example="before after --format markdown")
def compare(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN RUN...", help="Result folders or files, or job ids.")
    ],
    k: Ks = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Also rank within each group of tasks: a column that a run was given as `eval --by`, or "
            "a catalog's `family` or `level`. May be repeated.",
        ),
    ] = None,
    form: Annotated[
        Literal["table", "markdown", "json", "html"],
        typer.Option("--format", help="html is one page that draws the pass@k curves together."),
    ] = "table",
    as_json: JsonFlag = False,
    server: Server = None,
) -> None:
    """Rank runs of any one track, with intervals and paired differences.

    Runs of Lean proofs are ranked by each pass@k that all of them report, or by those of --k; if they report
    none in common, by those that one reports and all can give. Where some statements do not compile, they are
    ranked again without those. Pairs are ranked by the share that passed, prose and graph runs by the share
    of points, and judgment runs by balanced accuracy for each family and tier.

    Each ranking lists the tasks that only one run solved. A table has the differences from the first run, and
    JSON has them for every pair.

    Runs that differ in track, tasks, policy (axioms, imports, limits, retrieval profile, scoring rules) or
    environment (toolchain, dependencies, Lean options) are refused with exit code 2. So is a run with answers
    that have no verdict.
    """
    from leanref.render.leaderboard import print_markdown, print_table
    from leanref.render.pages import comparison_page
    from leanref.scoring import comparison
    from leanref.workflows.finding import read_standings

    if len(runs) < 2:
        raise InputError("give at least two runs to compare")
    ks, standings = read_ks(k), read_standings(runs, QueueFlags(server).runner().settings)
    found = comparison.compare(standings, ks, by or ())
    if form == "html" and not as_json:
        sys.stdout.buffer.write(comparison_page(found, standings))
    else:
        {"table": print_table, "markdown": print_markdown}.get("json" if as_json else form, print_json)(found)
