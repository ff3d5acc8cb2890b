"""`leanref catalog review`"""

from typing import Annotated, Literal

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.inputs import open_catalog
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert, say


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
    from leanref.catalog.admission import core_subjects, require_still_public, statuses
    from leanref.catalog.reviews.records import new_record
    from leanref.files.fields import Problems
    from leanref.files.writing import write_file
    from leanref.tracks.graph.admission import graph_subjects
    from leanref.tracks.graph.tasks import graph_tasks

    if everything == bool(ids):
        raise InputError("name the items that were read, or else give --all")
    catalog = catalog_folder(catalog)
    loaded = open_catalog(catalog)
    if loaded.is_export:
        raise InputError(Problem("is an export, which is sealed; review the source catalog", str(catalog)))
    subjects = core_subjects(loaded) | graph_subjects(loaded, graph_tasks(loaded))
    if not ids:
        waiting = [id for id, one in statuses(loaded, subjects).items() if one.state in ("pending", "stale")]
        ids = [id for id in waiting if not subjects[id].obstacle]
        for id in (id for id in waiting if subjects[id].obstacle):
            say(f"warning: {id} is left out: {subjects[id].obstacle}")
        if not ids:
            say("No item awaits a review.")
    problems = Problems(Problem(f"unknown id {id!r}") for id in ids if id not in subjects)
    chosen = [subjects[id] for id in dict.fromkeys(ids) if id in subjects]
    records = []
    for subject in chosen:
        with problems.collect():
            records.append(
                new_record(loaded.tree, subject, verdict, reviewer, reviewer_kind, note, repair or [])
            )
    with problems.collect():
        require_still_public(loaded, chosen)
    problems.refuse()
    for name, data in records:
        write_file(catalog / name, data)
        print(inert(f"Recorded {verdict} in {catalog / name}"))
    for subject in chosen:
        if verdict == "accept" and (warning := subject.warning()):
            say(f"warning: {subject.id} is admitted, but {warning}")


def register(app: typer.Typer) -> None:
    example = 'leanref catalog review fm-001 --verdict accept --reviewer "$USER" --reviewer-kind human'
    app.command(epilog=f"Example: {example}")(review)
