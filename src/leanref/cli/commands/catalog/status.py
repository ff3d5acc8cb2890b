"""`leanref catalog status`"""

import json
from typing import Annotated, Any

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.inputs import open_catalog
from leanref.errors import InputError
from leanref.render.terminal import inert, say


def status(
    catalog: CatalogFolder = None,
    require_admitted: Annotated[
        bool, typer.Option("--require-admitted", help="Exit with 1 unless every item is admitted.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the states as JSON.")] = False,
) -> None:
    """Show each core's and graph task's review state, and what changed for a stale one."""
    from leanref.catalog.admission import core_subjects, statuses, warnings
    from leanref.tracks.graph.admission import graph_statuses
    from leanref.tracks.graph.tasks import graph_tasks

    loaded = open_catalog(catalog_folder(catalog))
    cores = core_subjects(loaded)
    found = {"core": statuses(loaded, cores), "graph-task": graph_statuses(loaded, graph_tasks(loaded))}
    items: list[dict[str, Any]] = [
        {
            "id": id,
            "kind": kind,
            "state": item.state,
            "admitted": item.admitted,
            "reviewer": item.entry.get("reviewer"),
            "reviewer_kind": item.entry.get("reviewer_kind"),
            "changed": item.changed,
            "issues": [*item.entry.get("issues", []), *item.repair_requests],
            "carried_over": bool(item.entry.get("carried_over")),
            "warnings": warnings(cores[id], item) if kind == "core" else [],
        }
        for kind, states in found.items()
        for id, item in states.items()
    ]
    if require_admitted and not items:
        raise InputError("the selection is empty: the catalog has nothing to admit")
    admitted = sum(item["admitted"] for item in items)
    if as_json:
        print(json.dumps({"admitted": admitted, "total": len(items), "items": items}, indent=2))
    else:
        widths = {key: max((len(item[key]) for item in items), default=0) for key in ("id", "state")}
        for item in items:
            kind = f" ({item['reviewer_kind']})" if item["reviewer_kind"] else ""
            columns = "".join(f"{item[key]:{width + 2}}" for key, width in widths.items())
            row = f"{columns}{item['reviewer'] or ''}{kind}" + ", carried over" * item["carried_over"]
            notes = [*map(str, item["issues"]), *(f"warning: {warning}" for warning in item["warnings"])]
            print(inert("\n    ".join([row.rstrip(), *notes])))
        say(f"{admitted} of {len(items)} items are admitted")
    if require_admitted and admitted < len(items):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref catalog status --catalog catalog --require-admitted")(status)
