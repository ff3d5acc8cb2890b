"""The `leanref` command. A command parses its flags, calls a workflow and prints what comes back.

Start at app.py, which turns a function into a command, and then read any module in commands/.
"""

import importlib
import io
import pkgutil
import sys

import typer

from leanref.cli import commands
from leanref.cli.app import app as _app
from leanref.errors import InputError, LeanrefError
from leanref.render.terminal import say

_MAX_PROBLEMS = 200


def build_app() -> typer.Typer:
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    return _app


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
