"""`leanref env`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import MachineFlags, Official, valid_name
from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty
from leanref.render.progress import ProgressBar
from leanref.render.terminal import say

if TYPE_CHECKING:
    from leanref.settings import Settings


def _list(settings: "Settings", as_json: bool) -> None:
    from leanref.render.listings import print_environments
    from leanref.workflows.machine import environment_rows

    rows = list(environment_rows(settings))
    if as_json:
        print(pretty(rows).decode(), end="")
    elif rows:
        print_environments(rows)
    else:
        say("This machine has no environment. Make one with `leanref env PROJECT --name NAME`.")


def _remove(name: str, settings: "Settings") -> None:
    from leanref.lean.project.removal import remove_environment

    sharing = remove_environment(name, settings)
    say(f"The packages stay, since {', '.join(sharing)} also uses them." if sharing else f"Removed {name}.")


@command("env", example="my-project --name mathlib")
def env(
    machine: MachineFlags,
    path: Annotated[Path, typer.Argument(help="A Lake project, or a folder in one.")] = Path(),
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", callback=valid_name, help="Let any Lean request choose it by this name."
        ),
    ] = None,
    imports: Annotated[
        list[str] | None,
        typer.Option(
            "--import",
            metavar="MODULE",
            help="Also build this module; with --name it may be the project's own. Repeatable.",
        ),
    ] = None,
    build: Annotated[
        bool, typer.Option("--build", help="Compile what is missing, even if it takes hours.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="As --build, and do not run Mathlib's cache command.")
    ] = False,
    compile_code: Annotated[
        bool | None,
        typer.Option(
            "--compile/--no-compile",
            help="Compile the dependencies' tactics to machine code. Default: with --name, if they "
            "include Mathlib, and then a failure to compile is only a warning.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Start again from the project's packages.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List this machine's environments.")] = False,
    remove: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove one by name or id, with its Docker volumes.")
    ] = None,
    official: Official = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the record, or the list, as JSON.")] = False,
) -> None:
    """Prepare a project's Lean and Lake dependencies for checks on this machine.

    Each git package is checked out at its commit in lake-manifest.json, from .lake/packages or else from its
    URL, so uncommitted edits are left out. A package that is a folder is copied, and so is what you have
    already built. Your own files are only read. If Mathlib is not built, its own cache command downloads its
    build. Lake then builds, with no network, what the project imports, the modules of --import and a
    catalog's `allowed_imports`. If that could be more than 300 modules, it stops unless --build is given.

    A run that fails or is interrupted publishes nothing, and a second run does nothing unless a module is
    missing. Run it again after a change to lake-manifest.json, lean-toolchain or a package that is a folder.
    Projects with the same pins share one copy. Allow disk for one copy of the packages; with Docker, for
    three while it runs and two after.
    """
    from leanref.lean.checker import Checker
    from leanref.lean.prepare import Wishes, prepare_environment
    from leanref.syntax.lexer import IDENTIFIER
    from leanref.workflows.inputs import config_in, require_project

    settings = machine.settings(official=official)
    if listing + (remove is not None) + bool(name or imports) > 1:
        raise InputError("--list and --remove each stand alone")
    if listing:
        return _list(settings, as_json)
    if remove is not None:
        return _remove(remove, settings)
    root = require_project(path)
    if wrong := [module for module in imports or () if not IDENTIFIER.fullmatch(module)]:
        raise InputError(Problem(f"--import {module!r} is not a module's name") for module in wrong)
    allowed = config_in(path).allowed_imports
    with Checker(settings) as checker, ProgressBar("dependencies") as bar:
        wishes = Wishes(
            required=imports or (),
            optional=allowed,
            name=name,
            download_cache=not no_cache,
            build=build or no_cache,
            afresh=force,
            compile=compile_code,
            on_progress=bar.update,
        )
        environment = prepare_environment(root, checker, wishes)
    if as_json:
        print(pretty(environment and environment.record.model_dump()).decode(), end="")
    elif name:
        say(f"The environment is ready; choose it with --environment {name}")
    elif environment:
        say(f"The dependencies are ready in {environment.volume.folder}")
    else:
        say("The project has no dependencies, so there is nothing to prepare.")
    return None
