"""`leanref setup`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.lean_flags import Engine, Official, Sandbox
from leanref.render.terminal import say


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
    """Install whatever is missing of Lean, Redis and the sandbox into the cache folder."""
    from leanref.cli.lean_inputs import require_project
    from leanref.lean.checker import Checker
    from leanref.lean.project.files import Project
    from leanref.lean.project.installs import require_toolchain
    from leanref.lean.project.rebuilds import choose_toolchain
    from leanref.lean.project.snapshot import project_files
    from leanref.resources import PINNED_TOOLCHAIN
    from leanref.sandbox.choice import require_linux
    from leanref.sandbox.programs import find_or_install
    from leanref.settings import load_settings

    require_linux()
    settings = load_settings(sandbox=sandbox, official=official, engine=engine)
    if project and not toolchain:
        root = require_project(project)
        lean = choose_toolchain(root, Project(project_files(root)), settings)
    else:
        lean = require_toolchain(toolchain or PINNED_TOOLCHAIN, settings, install=True)
    find_or_install("redis-server", "redis-server", settings)
    with Checker(settings.model_copy(update={"lean": lean.prefix})) as checker:
        ran = checker.prepare(lean.version)
    say(f"ready: Lean {lean.version} in {ran['backend']}, with the {ran['engine']} engine")


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref setup --sandbox docker")(setup)
