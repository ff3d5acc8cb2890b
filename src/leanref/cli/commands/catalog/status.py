"""`leanref catalog status`"""

from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.errors import InputError
from leanref.render.columns import print_json
from leanref.render.terminal import say


@command("catalog status", example="--catalog catalog --require-admitted")
def status(
    catalog: CatalogFolder = None,
    require_admitted: Annotated[
        bool, typer.Option("--require-admitted", help="Exit with 1 unless every item is admitted.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the states as JSON.")] = False,
) -> int:
    """Show each core's and graph task's review state, and what changed for a stale one."""
    from leanref.render.listings import print_review_states
    from leanref.workflows.reviewing import review_states

    items = review_states(catalog_folder(catalog))
    if require_admitted and not items:
        raise InputError("the selection is empty: the catalog has nothing to admit")
    admitted = sum(item["admitted"] for item in items)
    if as_json:
        print_json({"admitted": admitted, "total": len(items), "items": items})
    else:
        print_review_states(items)
        say(f"{admitted} of {len(items)} items are admitted")
    return 1 if require_admitted and admitted < len(items) else 0
