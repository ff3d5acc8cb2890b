"""`leanref catalog lint`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.dataset_flags import (
    HeaderColumn,
    HeaderFile,
    NameColumn,
    SplitColumn,
    Splits,
    StatementColumn,
    read_header,
)
from leanref.cli.inputs import require_free
from leanref.cli.lean_flags import (
    Engine,
    EnvironmentName,
    Junit,
    Memory,
    NoCache,
    Output,
    Parallel,
    ProjectFolder,
    Sandbox,
    Timeout,
)
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.cli.waiver_flags import WaiversPath, read_waivers
from leanref.errors import InputError


def lint(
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
    split: Splits = None,
    header: HeaderFile = None,
    name_column: NameColumn = None,
    statement_column: StatementColumn = None,
    header_column: HeaderColumn = None,
    split_column: SplitColumn = None,
    environment: EnvironmentName = None,
    engine: Engine = None,
    no_cache: NoCache = False,
    timeout: Timeout = None,
    memory: Memory = None,
    parallel: Parallel = None,
    sandbox: Sandbox = None,
    junit: Junit = None,
    output: Output = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Find tasks that are vacuous, misspelt, repeated or already proved, or that give a proof away."""
    from leanref.catalog.snapshot import is_catalog, snapshot_catalog
    from leanref.files.tree import MemoryObjects
    from leanref.jobs.kinds.lint_lean import LintLean
    from leanref.jobs.lean_items import LeanFile
    from leanref.lean.project.files import find_project
    from leanref.render.findings import deliver_findings
    from leanref.settings import load_settings
    from leanref.tracks.dataset.problems import Layout, read_dataset

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission = Submission(server, no_wait, priority, label, no_cache)
    require_free(output, submission)
    if problems and catalog:
        raise InputError("name either a dataset or a --catalog")
    if problems and problems.name == "cores.json":
        problems = problems.parent
    columns = name_column, statement_column, header_column, split_column
    objects, root = MemoryObjects(), None
    if problems and not is_catalog(problems):
        if project:
            raise InputError("--project is for a catalog; give a dataset its libraries with --environment")
        layout = Layout(*columns, split or (), read_header(header), give_answers=True)
        dataset = read_dataset(problems, layout, settings, ())
        request = LintLean(
            problems=[LeanFile(id=one.name, source=one.target.text) for one in dataset.problems]
        )
        only = only or ([one.name for one in dataset.problems] if dataset.others else None)
    else:
        if split or header or any(columns):
            raise InputError("--split, --header and the columns are for a dataset, and not for a catalog")
        folder = problems or catalog_folder(catalog)
        request = LintLean(catalog=snapshot_catalog(folder, objects, project).save())
        root = project or find_project(folder) or folder
    fields = {"only": only, "waivers": read_waivers(waivers), "environment": environment, "engine": engine}
    given = {**fields, "timeout": timeout, "memory_mb": memory}
    request = request.model_copy(update={name: value for name, value in given.items() if value})
    if result := run_job(request, objects, submission, settings, root):
        raise typer.Exit(deliver_findings(result, as_json, output, junit, root))


def register(group: typer.Typer) -> None:
    group.command(epilog="Example: leanref catalog lint minif2f.jsonl --environment mathlib")(lint)
