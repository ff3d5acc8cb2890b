"""`leanref kernel`: the outside kernels that `--kernel` can name on this machine."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.lean_flags import Sandbox, valid_kernel
from leanref.cli.submit import JsonFlag
from leanref.render.terminal import say

Name = Annotated[str, typer.Argument(callback=valid_kernel, help="What `--kernel` calls it.")]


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
    """Add a program that checks lean4export's format, once it has passed a trial in the sandbox."""
    from functools import partial

    from leanref.errors import InputError, Problem
    from leanref.files.hashing import sha256
    from leanref.lean.checker import Checker, Terms
    from leanref.lean.kernels import registry
    from leanref.lean.kernels.trial import require_discerning
    from leanref.settings import load_settings

    settings = load_settings(sandbox=sandbox)
    if not program.is_file():
        raise InputError(Problem("is not a file", str(program)))
    content = program.read_bytes()
    kernel = registry.Kernel(
        name=name,
        program=program.name,
        program_sha256=sha256(content),
        arguments=tuple(argument or ()),
        like_nanoda=nanoda or "nanoda" in program.name.lower(),
    )
    registry.store_program(kernel, content, settings)
    try:
        with Checker(settings) as checker:
            toolchain, terms = checker.machine.toolchain(), Terms(checker.limits())
            require_discerning(kernel, partial(checker.ask_kernel, toolchain, terms))
        registry.publish_kernel(kernel, settings)
    finally:
        registry.drop_unnamed_programs(settings)
    say(f"added: use it with --kernel {name}")


def list_kernels(as_json: JsonFlag = False) -> None:
    """List them, with the hashes that results record."""
    import json

    from leanref.lean.kernels import registry
    from leanref.settings import load_settings

    kernels = registry.list_kernels(load_settings())
    if as_json:
        print(json.dumps([{**one.model_dump(), "sha256": one.sha256} for one in kernels], indent=2))
    for one in [] if as_json else kernels:
        print(one.name, one.sha256, one.program, *one.arguments)


def remove(name: Name) -> None:
    """Remove one. Jobs that name it then get no verdict."""
    from leanref.lean.kernels import registry
    from leanref.settings import load_settings

    registry.remove_kernel(name, load_settings())


def register(app: typer.Typer) -> None:
    group = typer.Typer(
        no_args_is_help=True, help="Outside kernels, whose agreement `passed` can be made to need."
    )
    group.command(epilog="Example: leanref kernel add nanoda target/release/nanoda_bin")(add)
    group.command("list", epilog="Example: leanref kernel list")(list_kernels)
    group.command(epilog="Example: leanref kernel remove nanoda")(remove)
    app.add_typer(group, name="kernel", epilog="Example: leanref kernel list")
