"""`leanref setup`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import Engine, Official, Sandbox
from leanref.render.terminal import say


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
    """Install whatever is missing of Lean, Redis and the sandbox into the cache folder."""
    from leanref.settings import load_settings
    from leanref.workflows.machine import set_up

    settings = load_settings(sandbox=sandbox, official=official, engine=engine)
    say(f"ready: {set_up(project, toolchain, settings)}")
