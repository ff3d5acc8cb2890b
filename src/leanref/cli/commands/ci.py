"""`leanref ci`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import catalog_folder
from leanref.cli.commands.check import Baseline, FailOnChangedStatement
from leanref.cli.flags import LeanJobFlags, ProjectFolder
from leanref.errors import InputError


@command("ci", example="catalog --baseline main --junit leanref-junit.xml")
def ci(
    job: LeanJobFlags,
    catalog: Annotated[
        Path | None, typer.Argument(help="A catalog or an export. By default this folder, or else ./catalog.")
    ] = None,
    project: ProjectFolder = None,
    baseline: Baseline = None,
    fail_on_changed_statement: FailOnChangedStatement = False,
) -> int:
    """Check a catalog's references, lint its tasks, and require that every item is admitted.

    All three are done even if one fails, and the exit code is the highest of theirs. --json gives `check`,
    `lint` and `admission`, each as its own command prints it, and their `exit_codes`. --output writes
    `check/` and `lint/`. JUnit cases and annotations are named `ID`, `ID lint` and `ID admission`, and `ID
    waiver` for a stale waiver.
    """
    from leanref.render.ci_report import deliver_all
    from leanref.workflows.baseline import find_baseline
    from leanref.workflows.checking import Selection
    from leanref.workflows.lean_jobs import lint_catalog_work
    from leanref.workflows.reviewing import review_states

    if job.no_wait:
        raise InputError("--no-wait leaves no result to report; use it with `check` or `catalog lint`")
    if fail_on_changed_statement and baseline is None:
        raise InputError("--fail-on-changed-statement needs --baseline")
    folder = catalog_folder(catalog.parent if catalog and catalog.name == "cores.json" else catalog)
    linting, states = lint_catalog_work(folder, project, job.fields()), review_states(folder)
    selection, runner = Selection([folder], project, None, job.fields()), job.runner(job)
    checking = selection.work()
    earlier = None if baseline is None else find_baseline(baseline, selection, runner, checking.root)
    checked = runner.run(checking)
    changes = earlier.compared_with(checked, guards_statements=fail_on_changed_statement) if earlier else {}
    linted = runner.run(linting)
    return deliver_all(checked, changes, linted, states, job.as_json, job.output, job.junit, checking.root)
