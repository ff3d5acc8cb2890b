"""Private. The `leanref` command; its flags and exit codes are public."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from leanref import __version__
from leanref.cli import commands
from leanref.errors import InputError, LeanrefError
from leanref.render.terminal import say

_MAX_PROBLEMS = 200


def _version(wanted: bool) -> None:
    if wanted:
        print(f"leanref {__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.callback(epilog="Example: leanref check catalog")
    def root(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Check Lean 4 references and grade benchmark runs.

        Exit codes: 0 all passed, or a report was written; 1 something did not pass; 2 bad input or usage;
        3 no verdict, through a fault of leanref or its host.
        """

    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Lean's names are rarely ASCII, and some terminals are.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="leanref")
    except InputError as error:
        for problem in error.problems[:_MAX_PROBLEMS]:
            say(f"error: {problem}")
        if len(error.problems) > _MAX_PROBLEMS:
            say(f"... and {len(error.problems) - _MAX_PROBLEMS} more")
        sys.exit(2)
    except (LeanrefError, OSError) as error:
        say(f"error: {error}")
        sys.exit(3)
    except Exception:
        # Python would exit with 1, which here says that a proof failed.
        sys.excepthook(*sys.exc_info())
        sys.exit(3)
