"""`leanref setup`, `doctor` and `examples`: getting started on a machine."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import Engine, Official, Sandbox
from leanref.render.terminal import print_lines, say


@command("setup", example="--sandbox docker")
def setup(
    project: Annotated[
        Path | None, typer.Argument(help="A Lake project, to install the Lean that it needs.")
    ] = None,
    toolchain: Annotated[
        str | None, typer.Option(metavar="NAME", help="As in a lean-toolchain file. Default: the pinned one.")
    ] = None,
    official: Official = None,
    engine: Engine = None,
    sandbox: Sandbox = None,
) -> None:
    """Install whatever is missing of Lean, Redis and the sandbox into the cache folder.

    It also runs the self-test, in which the engine has to give the right verdicts on honest and dishonest
    proofs.
    """
    from leanref.settings import load_settings
    from leanref.workflows.machine import set_up

    settings = load_settings(sandbox=sandbox, official=official, engine=engine)
    say(f"ready: {set_up(project, toolchain, settings)}")


@command("doctor", example="catalog")
def doctor(
    path: Annotated[Path, typer.Argument(help="A folder in the Lake project to examine as well.")] = Path(),
    sandbox: Sandbox = None,
) -> int:
    """Say what this machine lacks, and how to mend it. Installs nothing."""
    from leanref.settings import load_settings
    from leanref.workflows.examine import examine

    findings = list(examine(path, load_settings(sandbox=sandbox)))
    for finding in findings:
        print_lines(f"{finding.state:<8} {finding.part:<13} {finding.text}")
    return 1 if any(finding.state == "MISSING" for finding in findings) else 0


@command("examples", example="tour")
def examples(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")]) -> None:
    """Write the sample catalog and the files that the manual's commands use."""
    from leanref.files.tree import list_files
    from leanref.files.writing import write_folder
    from leanref.resources import EXAMPLES, SAMPLE_CATALOG

    # Laid out as in the repository, so that the manual's commands run in either.
    files = {
        f"{source.name}/{name}": (source / name).read_bytes()
        for source in (SAMPLE_CATALOG, EXAMPLES)
        for name in list_files(source)
        if "__pycache__" not in name  # Pip compiles the scripts as it installs them.
    }
    write_folder(folder, files)
    say(f"Wrote {folder}. Next: leanref check {shlex.quote(str(folder / 'catalog'))}")
