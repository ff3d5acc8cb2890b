"""`leanref setup`."""

from typing import Annotated

import typer

from leanref.cli.lean_flags import Sandbox
from leanref.cli.terminal import say


def setup(
    toolchain: Annotated[
        str | None, typer.Option(metavar="NAME", help="As in a lean-toolchain file. Default: the pinned one.")
    ] = None,
    sandbox: Sandbox = None,
) -> None:
    """Install whatever is missing of Lean, Redis and the sandbox into the cache folder."""
    from leanref.lean.checker import Checker
    from leanref.lean.toolchain import require_toolchain
    from leanref.resources import PINNED_TOOLCHAIN
    from leanref.sandbox.choice import require_linux
    from leanref.sandbox.programs import find_or_install
    from leanref.settings import load_settings

    require_linux()
    settings = load_settings(sandbox=sandbox)
    name = toolchain or PINNED_TOOLCHAIN
    lean = require_toolchain(name, settings, install=True)
    find_or_install("redis-server", "redis-server", settings)
    with Checker(settings) as checker:
        say(f"ready: Lean {lean.version} in {checker.prepare(name)}")


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref setup --sandbox docker")(setup)
