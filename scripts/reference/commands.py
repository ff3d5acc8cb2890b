"""The page of commands, from their `--help`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

import typer

from leanref.cli import build_app
from reference.markdown import prose, table

# An option that at least this many commands have is described once, at the end of the page.
_SHARED_BY = 4


def _commands(command: Any, path: str) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield path, command
    for name, inner in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(inner, f"{path} {name}")


def _placeholder(parameter: Any) -> str:
    """What stands for the value. A table would show `DIR|ID` as `DIR/ID`, which looks like a path."""
    text: str = parameter.metavar or parameter.name.upper()
    return text.replace("|", " or ") if text.isupper() else text


def _row(parameter: Any) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        return f"`{_placeholder(parameter)}`", prose(parameter.help)
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    choices = "|".join(get_args(parameter.type_descriptor.annotation)) if not parameter.multiple else ""
    value = "" if parameter.is_flag else f" {choices or _placeholder(parameter)}"
    meaning = prose(parameter.help)
    if parameter.required:
        meaning += " Required."
    elif not parameter.is_flag and parameter.default not in (None, ""):
        meaning += f" Default: {parameter.default}."
    return f"`{names}{value}`", meaning


def blocks() -> Iterator[str]:
    root = typer.main.get_command(build_app())
    commands = dict(_commands(root, "leanref"))
    rows = {path: list(map(_row, command.params)) for path, command in commands.items()}
    uses = Counter(row for own in rows.values() for row in own if row[0].startswith("`-"))
    shared = {row for row, count in uses.items() if count >= _SHARED_BY}
    yield from ("# Commands", prose(root.help), "`leanref COMMAND --help` prints the same text as this page.")
    yield "`leanref --install-completion` sets up completion in your shell."
    yield "[The glossary](../reference/glossary.md) explains the terms used here."
    for path, command in commands.items():
        yield from (
            f"## {path}",
            prose(command.help),
            f"Example: `{command.epilog.partition(': ')[2].strip()}`",
        )
        if own := [row for row in rows[path] if row not in shared]:
            yield table(["Argument", "Meaning"], own)
        if names := [
            f"`{row[0].strip('`').split(', ')[-1].split()[0]}`" for row in rows[path] if row in shared
        ]:
            yield f"It also takes these [shared options](#shared-options): {', '.join(names)}."
    yield from ("## Shared options", table(["Option", "Meaning"], sorted(shared)))
