"""`leanref catalog lint`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.dataset_flags import DatasetFlags
from leanref.cli.flags import (
    LeanJobFlags,
    ProjectFolder,
    WaiversPath,
    read_waivers,
)
from leanref.errors import InputError


@command("catalog lint", example="minif2f.jsonl --environment mathlib")
def lint(
    dataset: DatasetFlags,
    job: LeanJobFlags,
    problems: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PROBLEMS]", help="A dataset, as `leanref eval` takes it. Default: the catalog."
        ),
    ] = None,
    catalog: CatalogFolder = None,
    project: ProjectFolder = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Lint this task. May be repeated.")
    ] = None,
    waivers: WaiversPath = None,
) -> int:
    """Find tasks that are vacuous, misspelt, repeated or already proved, or that give a proof away."""
    from leanref.catalog.snapshot import is_catalog
    from leanref.workflows.lean_jobs import lint_catalog_work, lint_dataset_work

    if problems and catalog:
        raise InputError("name either a dataset or a --catalog")
    if problems and problems.name == "cores.json":
        problems = problems.parent
    fields = job.fields(only=only, waivers=read_waivers(waivers))
    if problems and not is_catalog(problems):
        if project:
            raise InputError("--project is for a catalog; give a dataset its libraries with --environment")
        return job.deliver(
            lint_dataset_work(problems, dataset.layout(give_answers=True), job.settings(), fields)
        )
    if any(vars(dataset).values()):
        raise InputError("--split, --header and the columns are for a dataset, and not for a catalog")
    return job.deliver(lint_catalog_work(problems or catalog_folder(catalog), project, fields))
