"""`leanref catalog review`"""

from typing import Annotated, Literal

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.errors import InputError
from leanref.render.terminal import print_lines, say


@command("catalog review", example='fm-001 --verdict accept --reviewer "$USER" --reviewer-kind human')
def review(
    verdict: Annotated[Literal["accept", "repair-required", "reject"], typer.Option()],
    reviewer: Annotated[str, typer.Option(metavar="NAME", help="Who gives the verdict. Not the author.")],
    reviewer_kind: Annotated[
        Literal["human", "model"], typer.Option(help="Whether a person or a model did.")
    ],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The cores or graph tasks that were read.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every item that is pending or stale.")] = False,
    catalog: CatalogFolder = None,
    note: Annotated[str, typer.Option(help="What was checked. It is never exported.")] = "",
    repair: Annotated[list[str] | None, typer.Option(help="Something to mend. Repeatable.")] = None,
) -> None:
    """Record a verdict, bound to the item as it is now."""
    from leanref.workflows.reviewing import record_reviews

    if everything == bool(ids):
        raise InputError("name the items that were read, or else give --all")
    for path in record_reviews(
        catalog_folder(catalog), ids, verdict, reviewer, reviewer_kind, note, repair or [], say
    ):
        print_lines(f"Recorded {verdict} in {path}")
