"""`leanref env`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.lean_flags import Parallel, Sandbox
from leanref.cli.terminal import say
from leanref.errors import InputError, Problem
from leanref.hashing import pretty


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref env my-project --import Mathlib.Tactic")(env)


def env(
    path: Annotated[Path, typer.Argument(help="A Lake project, or a folder in one.")] = Path(),
    imports: Annotated[
        list[str] | None,
        typer.Option(
            "--import", metavar="MODULE", help="Also build this module of a dependency. Repeatable."
        ),
    ] = None,
    sandbox: Sandbox = None,
    parallel: Parallel = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Do not run Mathlib's cache command; build what is missing.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Start again from the project's packages.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the environment's record.")] = False,
) -> None:
    """Prepare a project's Lake dependencies for checks on this machine.

    They are copied from .lake/packages or downloaded, built in a sandbox, hashed, and kept in the cache.
    Run it again after a change to lake-manifest.json or lean-toolchain.
    """
    from leanref.catalog.config import read_config
    from leanref.catalog.lexer import IDENTIFIER
    from leanref.catalog.schema import CONFIG
    from leanref.lean.checker import Checker
    from leanref.lean.prepare import prepare_environment
    from leanref.lean.project import LAKEFILES, find_project
    from leanref.reading import read_file
    from leanref.settings import load_settings

    root = find_project(path) if path.exists() else None
    if root is None:
        cause = f"has no {' or '.join(LAKEFILES)} at or above it" if path.exists() else "does not exist"
        raise InputError(Problem(cause, str(path)))
    if wrong := [module for module in imports or () if not IDENTIFIER.fullmatch(module)]:
        raise InputError(Problem(f"--import {module!r} is not a module's name") for module in wrong)
    config = path / CONFIG
    allowed = read_config(read_file(config), str(config))[0].allowed_imports if config.is_file() else ()
    with Checker(load_settings(sandbox=sandbox, parallel=parallel)) as checker:
        environment = prepare_environment(
            root, checker, required=imports or (), optional=allowed, download_cache=not no_cache, afresh=force
        )
    if as_json:
        print(pretty(environment and environment.record.model_dump()).decode(), end="")
    elif environment:
        say(f"The dependencies are ready in {environment.volume.folder}")
    else:
        say("The project has no dependencies, so there is nothing to prepare.")
