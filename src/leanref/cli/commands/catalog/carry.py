"""`leanref catalog carry`"""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.flags import MachineFlags, runner_for
from leanref.render.terminal import print_lines, say


@command("catalog carry", example="--catalog catalog")
def carry(
    machine: MachineFlags,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="By default every core whose review is stale."),
    ] = None,
    catalog: CatalogFolder = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="GIT-REF", help="Where the reviews were current. By default, where they were committed."
        ),
    ] = None,
) -> int:
    """Carry stale reviews over, where a task's text and meaning are unchanged and it still passes.

    Each gets a new record that says so. Exits with 1 if some review cannot be carried over.
    """
    from leanref.workflows.reviewing import carry_reviews

    outcomes, met_a_fault = carry_reviews(catalog_folder(catalog), ids, since, runner_for(machine.settings()))
    for id, outcome in outcomes.items():
        print_lines(
            f"{id} {'carried over in' if isinstance(outcome, Path) else 'needs a new review:'} {outcome}"
        )
    carried = sum(isinstance(outcome, Path) for outcome in outcomes.values())
    say(f"Carried over {carried} of {len(outcomes)} stale reviews of cores")
    return 0 if carried == len(outcomes) else 3 if met_a_fault else 1
