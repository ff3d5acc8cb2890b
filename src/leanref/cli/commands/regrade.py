"""`leanref regrade`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.evaluate import RunNames
from leanref.cli.dataset_flags import DatasetFlags, GiveAnswers
from leanref.cli.flags import JsonFlag, LeanFlags, Output, PolicyFlags, ProjectFolder, QueueFlags
from leanref.errors import InputError, Problem
from leanref.render.columns import print_json


@command("regrade", example="run-1 --to release-2 --output run-2")
def regrade(
    naming: RunNames,
    reading: DatasetFlags,
    rules: PolicyFlags,
    lean: LeanFlags,
    queue: QueueFlags,
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="What `grade-lean` or `eval` wrote with --output.")
    ],
    to: Annotated[
        Path,
        typer.Option(metavar="CATALOG|PROBLEMS", help="The new version: a catalog, an export or a dataset."),
    ],
    output: Output = None,
    project: ProjectFolder = None,
    give_answers: GiveAnswers = False,
    as_json: JsonFlag = False,
) -> int:
    """Carry a stored run to a new version of its tasks, and show both scores.

    Each answer is graded again, and is kept, re-proved, lost or removed. A task that the run lacks is new. A
    run that does not verify is refused, and one that chose a subset keeps to it. An answer that repeats its
    task's old imports, definitions or statement is given the new ones, unless it had failed as a
    `statement-mismatch`.

    A run on a catalog keeps its --allow-native, --allow-disproof and outside kernels. It takes axioms,
    imports and limits from the new version, since a repair may withdraw one, so give any --permit-axiom,
    --allow-import or --timeout again. If the new version is not yet reviewed, the run gets `allow_unreviewed`
    in its policy, and is not ranked with others. A run that recorded no meanings has only changed tasks.

    A run on a dataset keeps its whole policy, its limits, --k, --by and --first-success; give --environment,
    --split, --header and the columns again. A problem means the same if Lean and the packages are the same,
    and its text is equal or the judge finds that each version states the other, true answers included.

    --json has `answers`, each with its `task`, `attempt`, `state`, `before` and `after`; and `summary`,
    `before`, `after` and `notes`. --output writes an ordinary run. Its `regraded_from` has the first run's
    `result_sha256` and `version`, the tasks that are `changed`, `new` and `removed`, and the answers that
    were `restated`.
    """
    from leanref.catalog.snapshot import is_catalog
    from leanref.render.pages import evaluation_page
    from leanref.render.regrading import show_regrading
    from leanref.results.stored import EVALUATION
    from leanref.tracks.lean.verify_run import is_run
    from leanref.verify.checks import verify
    from leanref.workflows.regrading.catalog import regrade_on_catalog
    from leanref.workflows.regrading.dataset import NewDataset, regrade_on_dataset

    subject, runner, policy = verify(run), queue.runner(lean), rules.policy()
    if subject.problems:
        raise InputError([*subject.problems, Problem("does not verify, so it was not regraded", str(run))])
    if is_run(subject):
        if naming != RunNames() or reading != DatasetFlags() or give_answers:
            raise InputError(
                Problem("is a run on a catalog, so the flags of a dataset do not apply", str(run))
            )
        found = regrade_on_catalog(subject, to, project, policy, lean.fields(), runner, output)
    elif subject.main == EVALUATION:
        if project or is_catalog(to):
            raise InputError(
                Problem("is a run on a dataset, so it takes no catalog and no --project", str(run))
            )
        names = naming.checked(reading.name_of(to), (output or run).resolve().name)
        dataset, page = (
            NewDataset(to, reading.layout(give_answers), names),
            partial(evaluation_page, names.run_id or ""),
        )
        found = regrade_on_dataset(subject, dataset, policy, lean.fields(), runner, output, page)
    else:
        raise InputError(Problem("is neither a run of `grade-lean` on a catalog nor one of `eval`", str(run)))
    print_json(found.model_dump()) if as_json else show_regrading(found)
    return 3 if found.after.no_verdict else 0
