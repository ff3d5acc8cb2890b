"""`leanref site`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.dataset_flags import DatasetFlags
from leanref.cli.flags import NewFolder
from leanref.errors import InputError, Problem
from leanref.render.terminal import print_lines


def _named(argument: str) -> tuple[str, Path]:
    """A path may itself hold `=`."""
    name, equals, path = argument.partition("=")
    if equals and name.strip() and path and not Path(argument).exists():
        return name.strip(), Path(path)
    return Path(argument).resolve().name, Path(argument)


@command("site", example="release-2 strong=runs/a weak=runs/b --previous release-1 --output site")
def site(
    dataset: DatasetFlags,
    release: Annotated[Path, typer.Argument(help="An export, or a dataset as `leanref eval` takes it.")],
    runs: Annotated[list[str], typer.Argument(metavar="[NAME=]RUN...", help="Result folders or files.")],
    output: NewFolder,
    previous: Annotated[
        list[Path] | None,
        typer.Option(metavar="RELEASE", help="An earlier version. May be repeated, the oldest first."),
    ] = None,
    solutions: Annotated[
        bool,
        typer.Option(
            "--solutions",
            help="Also show each run's first passing Lean proof of each task, which shows its true answer.",
        ),
    ] = False,
    title: Annotated[
        str | None, typer.Option(help="The site's title. Default: the benchmark's name.")
    ] = None,
) -> None:
    """Write a static site: a leaderboard with intervals, each task, changes, and how to verify them.

    The pages have no script and load nothing, and the same inputs give the same bytes. No Lean is run. Every
    export and run is verified first, and nothing is written if a run does not verify, lacks a verdict, is a
    self-test or is on none of the versions. Runs of Lean, datasets, prose and graphs are taken. They share a
    ranking only if `leanref compare` would compare them.

    The site leaves out reference proofs, rubrics, true answers, Lean's messages, bindings and cores that are
    not admitted. Unless the export's split starts with `public`, it also leaves out the tasks' texts. It
    holds neither the release nor the runs, which a reader needs in order to verify.

    A Lean task of an export is shown as changed if its meaning changed, and as reworded if only its text did.
    All other tasks are compared by text.
    """
    from leanref.files.writing import write_folder
    from leanref.render.site import site_files
    from leanref.settings import load_settings
    from leanref.verify.checks import verify
    from leanref.workflows.site.boards import arrange, read_run
    from leanref.workflows.site.releases import read_release

    layout, settings = dataset.layout(give_answers=False), load_settings()
    releases = [read_release(path, layout, settings) for path in (*(previous or ()), release)]
    if any(vars(dataset).values()) and releases[-1].is_export:
        raise InputError("--split, --header and the columns are for a dataset, and not for an export")
    for path in (one.path for one in releases if one.is_export):
        if problems := verify(path).problems:
            raise InputError(Problem(f"does not verify: {problem}", str(path)) for problem in problems)
    read = [read_run(name, path, verify(path), solutions) for name, path in map(_named, runs)]
    write_folder(output, site_files(title or releases[-1].name, arrange(releases, read)))
    print_lines(str(output / "index.html"))
