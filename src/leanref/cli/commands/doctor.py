"""`leanref doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.lean_flags import Sandbox
from leanref.render.terminal import inert


def doctor(
    path: Annotated[Path, typer.Argument(help="A folder in the Lake project to examine as well.")] = Path(),
    sandbox: Sandbox = None,
) -> None:
    """Say what this machine lacks, and how to mend it. Installs nothing."""
    from leanref.cli.examine import examine
    from leanref.settings import load_settings

    findings = list(examine(path, load_settings(sandbox=sandbox)))
    for finding in findings:
        print(inert(f"{finding.state:<8} {finding.part:<13} {finding.text}"))
    raise typer.Exit(1 if any(finding.state == "MISSING" for finding in findings) else 0)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref doctor catalog")(doctor)
