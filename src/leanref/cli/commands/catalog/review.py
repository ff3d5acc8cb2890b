"""`leanref catalog review`"""

from typing import Annotated, Literal

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.inputs import open_catalog
from leanref.cli.terminal import inert
from leanref.errors import InputError, Problem


def review(
    ids: Annotated[
        list[str], typer.Argument(metavar="ID...", help="The cores or graph tasks that were read.")
    ],
    verdict: Annotated[Literal["accept", "repair-required", "reject"], typer.Option()],
    reviewer: Annotated[str, typer.Option(metavar="NAME", help="Who gives the verdict. Not the author.")],
    reviewer_kind: Annotated[
        Literal["human", "model"], typer.Option(help="Whether a person or a model did.")
    ],
    catalog: CatalogFolder = None,
    note: Annotated[str, typer.Option(help="What was checked. It is never exported.")] = "",
    repair: Annotated[list[str] | None, typer.Option(help="Something to mend. Repeatable.")] = None,
) -> None:
    """Record a verdict, bound to the item as it is now."""
    from leanref.catalog.admission import core_subjects, require_still_public
    from leanref.catalog.reviews.records import new_record
    from leanref.files.fields import Problems
    from leanref.files.writing import write_file
    from leanref.graph.admission import graph_subjects
    from leanref.graph.tasks import graph_tasks

    catalog = catalog_folder(catalog)
    loaded = open_catalog(catalog)
    if loaded.is_export:
        raise InputError(Problem("is an export, which is sealed; review the source catalog", str(catalog)))
    subjects = core_subjects(loaded) | graph_subjects(loaded, graph_tasks(loaded))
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


def register(app: typer.Typer) -> None:
    example = 'leanref catalog review fm-001 --verdict accept --reviewer "$USER" --reviewer-kind human'
    app.command(epilog=f"Example: {example}")(review)
