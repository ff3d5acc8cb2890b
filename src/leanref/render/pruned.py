"""Saying what pruning removed."""

from typing import TYPE_CHECKING, Annotated

import typer

from leanref.render.columns import print_json

if TYPE_CHECKING:
    from leanref.wire import Pruned

DryRun = Annotated[bool, typer.Option("--dry-run", help="Count, and remove nothing.")]


def print_pruned(pruned: "Pruned", as_json: bool) -> None:
    if as_json:
        print_json(pruned.model_dump())
    else:
        print(
            f"{'Would remove' if pruned.dry_run else 'Removed'} {pruned.jobs:,} jobs, "
            f"{pruned.catalogs:,} catalogs, {pruned.objects:,} objects ({pruned.bytes:,} bytes) "
            f"and {pruned.cached_verdicts:,} cached verdicts."
        )
