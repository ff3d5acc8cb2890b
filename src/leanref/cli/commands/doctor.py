"""`leanref doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import Sandbox
from leanref.render.terminal import print_lines


@command("doctor", example="catalog")
def doctor(
    path: Annotated[Path, typer.Argument(help="A folder in the Lake project to examine as well.")] = Path(),
    sandbox: Sandbox = None,
) -> int:
    """Say what this machine lacks, and how to mend it. Installs nothing."""
    from leanref.settings import load_settings
    from leanref.workflows.examine import examine

    findings = list(examine(path, load_settings(sandbox=sandbox)))
    for finding in findings:
        print_lines(f"{finding.state:<8} {finding.part:<13} {finding.text}")
    return 1 if any(finding.state == "MISSING" for finding in findings) else 0
