"""The Typer app, and how a function becomes one of its commands."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any

import typer

from leanref import __version__

# A command returns its exit code, or None for 0.
Command = Callable[..., int | None]

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_groups = {"": app}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"leanref {__version__}")
        raise typer.Exit


@app.callback(epilog="Example: leanref check catalog")
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Grade Lean 4 proofs, and check the benchmarks that they answer.

    Exit codes: 0 all passed, or a report was written; 1 something did not pass; 2 bad input or usage; 3 no
    verdict, through a fault of leanref or its host.
    """


def group(name: str, summary: str, example: str) -> None:
    """Adds a command that only holds others, such as `leanref jobs`."""
    _groups[name] = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    app.add_typer(_groups[name], name=name, help=summary, epilog=f"Example: leanref {name} {example}")


def _for_typer(function: Command) -> Callable[..., None]:
    """Typer has no groups of flags, so each dataclass parameter is shown to it as its separate fields."""
    own = inspect.signature(function).parameters
    groups = [name for name, one in own.items() if is_dataclass(one.annotation)]
    flags = {name: inspect.signature(own[name].annotation).parameters for name in groups}

    def run(**given: Any) -> None:
        for name, fields in flags.items():
            given[name] = own[name].annotation(**{field: given.pop(field) for field in fields})
        raise typer.Exit(function(**given) or 0)

    shown = [one for name, one in own.items() if name not in groups]
    shown += [one for fields in flags.values() for one in fields.values()]
    signature = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in shown])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in shown}
    run.__doc__ = function.__doc__
    return run


def command(name: str, example: str = "") -> Callable[[Command], Command]:
    """Makes a function `leanref NAME`, such as "jobs list". `example` has the arguments that its help shows.

    Every command's module is imported for `--help`, so a command imports what is slow inside its function.
    """

    def add(function: Command) -> Command:
        parent, _, own = name.rpartition(" ")
        _groups[parent].command(own, epilog=f"Example: leanref {name} {example}")(_for_typer(function))
        return function

    return add
