"""`leanref kernel`: the outside kernels that `--kernel` can name on this machine."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import JsonFlag, Sandbox, valid_kernel
from leanref.render.columns import print_json
from leanref.render.terminal import say

Name = Annotated[str, typer.Argument(callback=valid_kernel, help="What `--kernel` calls it.")]


group("kernel", "Outside kernels, whose agreement `passed` can be made to need.", example="list")


@command("kernel add", example="nanoda target/release/nanoda_bin")
def add(
    name: Name,
    program: Annotated[
        Path, typer.Argument(help="An executable, or a .lean file with a `main`. It is copied.")
    ],
    argument: Annotated[
        list[str] | None,
        typer.Option(metavar="WORD", help="Given before the export's path. May be repeated."),
    ] = None,
    nanoda: Annotated[
        bool,
        typer.Option("--nanoda", help="Run it as nanoda is run. Default: if its file's name says nanoda."),
    ] = False,
    sandbox: Sandbox = None,
) -> None:
    """Add a program that checks lean4export's format, once it has passed a trial in the sandbox.

    In the trial it has to accept a right proof and reject a wrong one. The sandbox has Lean and the C
    library, and no shell. Add the kernel on every worker.

    An executable, or a .lean file run by `lean --run`, is given each --argument and then the export's path.
    It accepts with exit code 0 and rejects with 1. nanoda is given a settings file, and rejects by a Rust
    panic, so read its message: a panic with another cause also counts as a rejection.
    """
    from leanref.settings import load_settings
    from leanref.workflows.machine import add_kernel

    add_kernel(name, program, argument or (), nanoda, load_settings(sandbox=sandbox))
    say(f"added: use it with --kernel {name}")


@command("kernel list")
def list_kernels(as_json: JsonFlag = False) -> None:
    """List the outside kernels, with the hashes that results record."""

    from leanref.lean.kernels import registry
    from leanref.settings import load_settings

    kernels = registry.list_kernels(load_settings())
    if as_json:
        print_json([{**one.model_dump(), "sha256": one.sha256} for one in kernels])
    for one in [] if as_json else kernels:
        print(one.name, one.sha256, one.program, *one.arguments)


@command("kernel remove", example="nanoda")
def remove(name: Name) -> None:
    """Remove an outside kernel. Jobs that name it then get no verdict."""
    from leanref.lean.kernels import registry
    from leanref.settings import load_settings

    registry.remove_kernel(name, load_settings())
